/* The plans of the largest circuits, on GPUs that providers own. No plan is run. */
#include "filecoin/task.h"
#include "groth16/prover/forecast.h"
#include "support/backends.h"

/* What CUDA reports for an RTX 3070, less the default reserve and the GiB that prover_fit allows
 * for the context and WinningPoSt. */
#define ROOM_AT_8_GB (7965 * MIB - 2 * GIB)
#define ROOM_AT_10_GB (ROOM_AT_8_GB + 2 * GIB)

enum { GPU_CHUNK_POINTS = 1 << 22 };

/* H's MSM alone has a term in 12 windows or more for each row of the domain, and a GPU that caches
 * none of H has to copy it for each partition. */
static void check_forecast(const plan_t *cramped, const plan_t *roomy, const demand_t *demand) {
    double rows = (double)((size_t)demand->partitions << circuit_log_domain(demand->circuit));
    const device_rates_t rates = {.additions = 3e9, .butterflies = 6e10, .copied_bytes = 5e9};
    double fast = forecast_seconds(roomy, demand, &rates, SIZE_MAX);
    double slow = forecast_seconds(cramped, demand, &rates, 0);
    assert_true(fast > rows * 12 / rates.additions && fast < slow);
    assert_true(slow > rows * sizeof(g1_affine_t) / rates.copied_bytes);
}

static void check_plans(circuit_id_t id) {
    circuit_t *circuit = NULL;
    assert_ok(circuit_build(&circuit, id));
    const backend_t *real = tested.device->backend;
    backend_t as_gpu = *real;
    as_gpu.uses_host_memory = false;
    tested.device->backend = &as_gpu;
    demand_t demand = {.device = tested.device,
                       .circuit = circuit,
                       .chunk_points = GPU_CHUNK_POINTS,
                       .partitions = circuit_partitions(id),
                       .has_row_offsets = id.kind != KIND_WINDOW_POST};
    const size_t rooms[] = {0, ROOM_AT_8_GB, ROOM_AT_10_GB, 16 * GIB, SIZE_MAX};
    plan_t plans[COUNT_OF(rooms)];
    for (size_t i = 0; i < COUNT_OF(rooms); i++) {
        const plan_t *plan = &plans[i];
        plans[i] = plan_within(&demand, rooms[i]);
        print_message(
            "%s: %zu MiB, steps of %u, segments of %u, %zu MiB spilled, %u and %u windows\n",
            circuit_id_name(id), plan->bytes / MIB, plan->step_points, plan->segment_fields,
            plan->spill_bytes / MIB, plan->windows[SECTION_H].count,
            plan->windows[SECTION_B_G2].count);
    }
    demand.has_row_offsets = false;
    check_forecast(&plans[1], &plans[COUNT_OF(rooms) - 1], &demand);
    tested.device->backend = real;
    for (size_t i = 1; i < COUNT_OF(rooms); i++) {
        assert_in_range(plans[i].bytes, plans[0].bytes, rooms[i]);
        assert_true(plans[i].cost <= plans[i - 1].cost);
    }
    circuit_free(circuit);
}

/* Each circuit is a little larger at 64 GiB than at 32. */
static void every_kind_fits_a_gpu_of_8_gb(void **state) {
    (void)state;
    check_plans((circuit_id_t){KIND_POREP, SECTOR_64G});
    check_plans((circuit_id_t){KIND_SNAP, SECTOR_64G});
    check_plans((circuit_id_t){KIND_WINDOW_POST, SECTOR_64G});
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_kind_fits_a_gpu_of_8_gb)};
    return run_on_backends(tests);
}
