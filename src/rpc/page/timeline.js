// For each GPU, its jobs in rows by kind. A view is {start, end, pixels, selected}.

import {element, show, text} from './dom.js';
import {groupOf, GROUPS, swatch} from './stages.js';
import {age, clockTime, gpuName, KINDS, list, percent, plural, summary} from './words.js';

const TICKS = 5;          // as in timeline.css
const REACH_PIXELS = 14;  // a name ends so far before the next bar, whose target reaches that way
const LEAST_NAME_PIXELS = 50;

/** A job's runs of spans on one GPU. Its time in the queue is not drawn. */
function staysOf(job) {
    const stays = [];
    for (const span of job.spans.filter(span => span.stage !== 'queue')) {
        if (stays.at(-1)?.gpu !== span.gpu) {
            stays.push({
                job,
                key: `${job.number} ${stays.length}`,
                gpu: span.gpu,
                start: span.start,
                spans: []
            });
        }
        stays.at(-1).spans.push(span);
        stays.at(-1).end = span.end;
    }
    return stays;
}

/** Stays that are out of view count too, so that none changes its row as time passes. */
function pack(stays) {
    const rows = [];
    for (const stay of stays.toSorted((a, b) => a.start - b.start)) {
        const row = rows.find(row => row.at(-1).end <= stay.start);
        if (row) {
            row.push(stay);
        } else {
            rows.push([stay]);
        }
    }
    return rows;
}

function clip(spans, view) {
    return spans.filter(span => span.end >= view.start)
        .map(span => ({...span, start: Math.max(span.start, view.start)}));
}

/**
 * Joins spans of one colour. A stripe that is thinner than a pixel takes in the next span too, but
 * for a pause, and has the colour whose spans in it took longest.
 */
function stripes(spans, pixel) {
    const joined = [];
    for (const {stage, start, end} of spans) {
        const {name} = groupOf(stage);
        const last = joined.at(-1);
        const thin = last && last.end - last.start < pixel && ![name, last.name].includes('paused');
        if (!thin && last?.name !== name) joined.push({name, start, seconds: {}});
        const stripe = joined.at(-1);
        stripe.end = end;
        stripe.seconds[name] = (stripe.seconds[name] ?? 0) + end - start;
        if (stripe.seconds[name] > stripe.seconds[stripe.name]) stripe.name = name;
    }
    return joined;
}

function place(part, whole) {
    const length = whole.end - whole.start || 1;
    const left = percent((part.start - whole.start) / length);
    return `left: ${left}; width: ${percent((part.end - part.start) / length)}`;
}

/** Its name may run on to `limit`, and loses its start, since Curio's ids differ at the end. */
function drawStay(stay, limit, view) {
    const {job} = stay;
    const pixel = (view.end - view.start) / view.pixels;
    const outcome = stay.end === job.end ? job.state : '';
    const label = list(job.job_id, summary(job));
    const drawStripe = stripe => element(`i.${stripe.name}`, {style: place(stripe, stay)});
    const attributes = {
        style: place(stay, view),
        title: label,
        'aria-label': label,
        'aria-pressed': job.number === view.selected,
        'data-job': job.number,
        'data-key': stay.key,
    };
    const bar = element(
        `button.job.${outcome}`, attributes,
        stripes(clip(stay.spans, view), pixel).map(drawStripe));
    if (limit - stay.start < LEAST_NAME_PIXELS * pixel) return [bar];
    const room =
        place({...stay, end: limit - REACH_PIXELS * pixel}, view).replace('width', 'max-width');
    const name = element(
        `span.name.${outcome === 'failed' ? 'bad' : ''}`,
        {style: room, 'data-job': job.number, 'data-key': `name ${stay.key}`},
        text('bdi', job.job_id));
    return [name, bar];
}

function drawRow(label, stays, history, view) {
    const unknown = {start: view.start, end: Math.max(history.wholeSince, view.start)};
    const drawn = stays.flatMap((stay, i) => drawStay(stay, stays[i + 1]?.start ?? view.end, view));
    const shade = element('div.unknown', {style: place(unknown, view)});
    return text('div.row', text('span', label), text('div.track', shade, drawn));
}

/** A kind keeps one row while it has any history, so that the page does not jump. */
function drawRows(stays, history, view) {
    const rows = Object.entries(KINDS).flatMap(([kind, label]) => {
        return pack(stays.filter(stay => stay.job.proof_kind === kind))
            .map(row => clip(row, view))
            .filter((row, i) => row.length || i === 0)
            .map((row, i) => drawRow(i ? '' : label, row, history, view));
    });
    return rows.length ? rows : [drawRow('No jobs', [], history, view)];
}

/** Of the time in view that is known. A job that is about to pause overlaps the urgent one. */
function busyShare(stays, history, view) {
    const start = Math.max(view.start, history.wholeSince);
    const work = stays.flatMap(stay => stay.spans.filter(span => groupOf(span.stage).onGpu));
    let busy = 0;
    let reached = start;
    for (const span of work.sort((a, b) => a.start - b.start)) {
        busy += Math.max(0, span.end - Math.max(span.start, reached));
        reached = Math.max(reached, span.end);
    }
    return busy / (view.end - start || 1);
}

function drawGpu(status, gpu, stays, history, view) {
    const name = text('span.muted', list(gpu.name, gpu.kept_for_post && 'kept for PoSt'));
    const facts = list(
        gpu.restarts && plural(gpu.restarts, 'restart'),
        `${Math.round(busyShare(stays, history, view) * 100)}% busy`);
    const outage = !gpu.usable && (gpu.restarts ? 'Unusable' : 'Starting');
    const state = gpu.set_aside ? 'In quarantine' : outage;
    const trouble = state && text('span.bad', state);
    const heading = text(
        'div.heading', text('h3', gpuName(status, gpu), name, trouble), text('p.muted', facts));
    return text('div.gpu', heading, drawRows(stays, history, view));
}

function drawAxis(history, view) {
    const step = (view.end - view.start) / TICKS;
    return text('div.axis', Array.from({length: TICKS + 1}, (_, i) => {
        const label = i < TICKS ? `−${age(Math.round((TICKS - i) * step))}` :
                                  clockTime(history.startedAt + view.end);
        return element('span', {style: `left: ${percent(i / TICKS)}`}, label);
    }));
}

export function showTimeline(status, history, view) {
    const stays = [...history.jobs.values()].flatMap(staysOf);
    const on = gpu => stays.filter(stay => stay.gpu === gpu);
    const gpus =
        status.gpu_workers.map(gpu => drawGpu(status, gpu, on(gpu.worker_id), history, view));
    const elsewhereStays = on(null).filter(stay => stay.end >= view.start);
    const elsewhere = status.pool ? 'In the pool' : 'Not on a GPU';
    const host = text('div.gpu', text('h3', elsewhere), drawRows(elsewhereStays, history, view));
    const unknown = history.wholeSince > view.start &&
        {name: 'unknown', label: history.wholeSince ? 'Forgotten' : 'Before the start'};
    const legend =
        [...GROUPS, unknown].filter(Boolean).map(group => text('li', swatch(group), group.label));
    show('timeline', gpus, host, drawAxis(history, view), text('ul.legend.muted', legend));
}
