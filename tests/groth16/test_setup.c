/* Keys from setup, and the files that hold them. The prover's tests show that they prove. */
#include <unistd.h>

#include "base/cancel_ctx.h"
#include "base/file.h"
#include "groth16/key_file.h"
#include "groth16/setup.h"
#include "math/encoding.h"
#include "support/backends.h"
#include "support/points.h"
#include "support/scratch.h"
#include "support/small_circuit.h"

static small_circuit_t small;

typedef struct {
    path_t folder, params, vk;
} key_paths_t;

static key_paths_t new_paths(void) {
    path_t folder = scratch_folder();
    return (key_paths_t){folder, path_in(&folder, "key.params"), path_in(&folder, "key.vk")};
}

static status_t set_up(const key_paths_t *paths) {
    return groth16_setup(tested.backend, small.circuit, paths->params.text, paths->vk.text);
}

static void load(void *point, const params_file_t *file, section_id_t id, uint32_t index) {
    const section_t *section = &file->sections[id];
    size_t size = affine_bytes(section->group);
    uint8_t bytes[sizeof(g2_affine_t)];
    assert_ok(file_read_at(file->descriptor, bytes, size, section->offset + index * size));
    assert_ok(section->group == GROUP_G1 ? g1_load(point, bytes) : g2_load(point, bytes));
}

static void assert_same_logarithm(g1_affine_t p, const g2_affine_t *q) {
    static g2_lines_t lines[2];
    g2_affine_t generator = g2_generator();
    g2_prepare(&lines[0], &generator);
    g2_prepare(&lines[1], q);
    const pairing_term_t terms[] = {{p, &lines[0]}, {g1_multiple(fr_neg(fr_one())), &lines[1]}};
    fp12_t product = pairing_product(terms, COUNT_OF(terms));
    fp12_t one = fp12_one();
    assert_true(fp12_equal(&product, &one));
}

static void a_key_is_well_formed(void **state) {
    (void)state;
    key_paths_t paths = new_paths();
    assert_ok(set_up(&paths));
    assert_int_equal(files_in(&paths.folder), 2);
    params_file_t *file = NULL;
    verifying_key_t key;
    assert_ok(params_open(&file, paths.params.text));
    assert_ok(verifying_key_read(&key, paths.vk.text));
    assert_true(verifying_key_equal(&key, &file->verifying_key));
    assert_int_equal(file->bytes, file->opened_as.st_size);
    assert_ok(params_check_fits(file, small.circuit));

    g1_affine_t p;
    g2_affine_t q;
    for (section_id_t id = 0; id < SECTION_COUNT; id++) {
        for (uint32_t i = 0; i < file->sections[id].count; i++)
            load(id == SECTION_B_G2 ? (void *)&q : &p, file, id, i);
    }
    assert_same_logarithm(p, &q); /* the last of B */
    assert_same_logarithm(key.beta_g1, &key.beta_g2);
    assert_same_logarithm(key.delta_g1, &key.delta_g2);

    key_paths_t second = new_paths();
    assert_ok(set_up(&second));
    verifying_key_free(&key);
    assert_ok(verifying_key_read(&key, second.vk.text));
    assert_false(verifying_key_equal(&key, &file->verifying_key));
    verifying_key_free(&key);
    params_close(file);
}

static void a_failed_setup_leaves_the_folder_as_it_was(void **state) {
    (void)state;
    key_paths_t paths = new_paths();
    const path_t *parts[] = {&paths.params, &paths.vk};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        assert_ok(file_write(parts[i]->text, "", 0));
        assert_fails(set_up(&paths), STATUS_IO, parts[i]->text);
        assert_int_equal(unlink(parts[i]->text), 0);
        assert_int_equal(files_in(&paths.folder), 0);
    }
    cancel_ctx_t work = {.priority = PRIORITY_NORMAL};
    cancel_ctx_cancel(&work);
    cancel_ctx_adopt(&work);
    status_t status = set_up(&paths);
    cancel_ctx_adopt(NULL);
    assert_int_equal(status, STATUS_CANCELLED);
    assert_int_equal(files_in(&paths.folder), 0);
}

static void a_file_of_another_length_is_noticed(void **state) {
    (void)state;
    key_paths_t paths = new_paths();
    assert_ok(set_up(&paths));
    params_file_t *whole = NULL;
    params_file_t *other = NULL;
    assert_ok(params_open(&whole, paths.params.text));
    small_circuit_t larger = small_circuit_make(0, 2, 1, 1);
    assert_fails(params_check_fits(whole, larger.circuit), STATUS_BAD_KEY, "another circuit");
    small_circuit_free(&larger);

    assert_int_equal(truncate(paths.params.text, (off_t)whole->bytes + 64), 0);
    assert_ok(params_open(&other, paths.params.text));
    assert_int_equal(other->bytes, whole->bytes);
    params_close(other);

    const struct {
        uint64_t length;
        const char *words;
    } cuts[] = {{whole->bytes - 1, "list B in G2"},
                {whole->sections[SECTION_A].offset - 1, "list A"},
                {whole->sections[SECTION_H].offset + 1, "list H"},
                {0, "key.params: it is empty"}};
    for (size_t i = 0; i < COUNT_OF(cuts); i++) {
        assert_int_equal(truncate(paths.params.text, (off_t)cuts[i].length), 0);
        assert_fails(params_open(&other, paths.params.text), STATUS_BAD_KEY, cuts[i].words);
    }
    assert_int_equal(unlink(paths.params.text), 0);
    assert_fails(params_open(&other, paths.params.text), STATUS_BAD_KEY, "No such file");
    assert_fails(params_open(&other, paths.folder.text), STATUS_BAD_KEY, "not a regular file");
    params_close(whole);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_key_is_well_formed),
        cmocka_unit_test(a_failed_setup_leaves_the_folder_as_it_was),
        cmocka_unit_test(a_file_of_another_length_is_noticed),
    };
    small = small_circuit_make(0, 1, 1, 1);
    int failures = run_on_backends(tests);
    small_circuit_free(&small);
    return failures;
}
