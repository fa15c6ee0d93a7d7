/* The one table of operations behind which a CPU and a GPU look alike.
 *
 * Memory is named by handle and offset. Operations on a queue run in order and may return before
 * they have run; a failure may surface at a later call. None allocates, but for the host buffers of
 * a queue's first long copy. A caller keeps each operation short by its arguments and calls
 * `finish` between them: those are the slices between which other work takes the device. One thread
 * uses a queue at a time; a device serves many. */
#pragma once

#include "base/status.h"
#include "math/curve.h"
#include "math/windows.h"
#include "r1cs/circuit.h"

C_LINKAGE_BEGIN

/* Each backend extends these with its own members. */
typedef struct backend backend_t;
typedef struct {
    const backend_t *backend;
} device_t;
typedef struct {
    device_t *device;
} queue_t;

/* The texts are empty for the CPU. */
typedef struct {
    uint32_t ordinal;
    char pci_address[20]; /* as 0000:41:00.0 */
    char uuid[44];        /* as nvidia-smi prints it, from "GPU-" on */
} device_identity_t;

typedef struct {
    char name[96];
    device_identity_t identity;
    size_t total_bytes, free_bytes;
    double multiply_adds; /* 32 by 32 plus 64 bits, in a second at most; zero if not known */
    uint64_t allocations; /* of device or pinned memory, since the device was opened */
} device_info_t;

/* Operations need offsets that are multiples of 16 bytes. */
typedef struct {
    void *handle;
    size_t offset;
} place_t;

static inline place_t place_plus(place_t place, size_t bytes) {
    place.offset += bytes;
    return place;
}

/* The witnesses of several partitions, end to end, with a copy of their circuit's tables. */
typedef struct {
    const circuit_t *circuit;
    place_t tables, memory;
    uint32_t partitions;
    /* NULL for whole witnesses. Otherwise there is one partition, whose memory ends with this
     * segment's fields, and stages and rows leave out all that lies outside it. */
    const segment_t *segment;
    /* A row_offset_t for each of the circuit's rows, which is taken from that row's values. No
     * handle: there are none. */
    place_t row_offsets;
} witnesses_t;

static inline segment_t witnesses_segment(const witnesses_t *witnesses) {
    segment_t whole = {0, UINT32_MAX, 0, UINT32_MAX, 0};
    return witnesses->segment ? *witnesses->segment : whole;
}

typedef struct {
    fr_t x, y;
} combination_t;

SHARED matrix_id_t other_matrix(matrix_id_t matrix) {
    return matrix == MATRIX_A ? MATRIX_B : MATRIX_A;
}

/* Evaluations lie in bit-reversed order, and coefficients in natural order. The coset is that of
 * the root of unity of twice the size. Interpolation leaves out the division by the size. */
typedef enum {
    NTT_INVERSE,
    NTT_COSET,
    NTT_COSET_INVERSE,
    NTT_FORWARD,
    /* x f'(x) on the domain: coefficient k is first multiplied by derivative_weight(k). */
    NTT_DERIVATIVE,
} ntt_kind_t;

static inline bool ntt_is_forward(ntt_kind_t ntt) {
    return ntt != NTT_INVERSE && ntt != NTT_COSET_INVERSE;
}

static inline bool ntt_is_on_coset(ntt_kind_t ntt) {
    return ntt == NTT_COSET || ntt == NTT_COSET_INVERSE;
}

/* k / 2^64, by which a GPU multiplies in one row. Its Montgomery form is k 2^192. */
SHARED fr_t derivative_weight(uint32_t k) {
    scalar_t weight = {{0, 0, 0, 0, 0, 0, k, 0}};
    return scalar_as_limbs(weight);
}

enum { MAX_LOG_DOMAIN = 27 };

/* How a GPU adds to buckets. The CPU has one way, and ignores this. */
typedef enum {
    MSM_FASTEST,      /* for this device and this many buckets */
    MSM_SORTED,       /* terms are sorted by bucket, and summed in XYZZ coordinates */
    MSM_BATCH_AFFINE, /* buckets are affine, and thousands of additions share an inversion */
} msm_method_t;

/* `banks` times 2^bank_bits running sums, in a form of the backend's choice. Zero bytes are empty
 * buckets. `scratch` has room for `max_terms` additions in one operation. */
typedef struct {
    group_t group;
    uint32_t banks, bank_bits;
    place_t memory, scratch;
    size_t max_terms;
    msm_method_t method; /* the same from the first addition to the reduction */
} buckets_t;

/* Partition p has the banks from p * windows_banks(windows) on. */
static inline uint32_t buckets_partitions(const buckets_t *buckets, windows_t windows) {
    return buckets->banks / windows_banks(windows);
}

/* The members of `list` among the variables [first, end). `bases` is the first member's base. */
typedef struct {
    query_t list;
    uint32_t first, end;
    place_t bases;
} members_t;

/* Instances of one template whose field variables are equal, and are in the same queries. For each
 * of one instance's members of a query, the class has one sum of bases. */
typedef struct {
    uint32_t first_instance; /* in shared_sums_t.instances */
    uint32_t first_sum[QUERY_COUNT];
} instance_class_t;

/* One query's sums [first_sum, end_sum), which belong to the classes [first_class, end_class). */
typedef struct {
    query_t query;
    group_t group;
    place_t classes;   /* instance_class_t, and one more for the end */
    place_t instances; /* uint32_t: their numbers, ascending within a class */
    place_t memory;    /* point_bytes for every sum of the query; zero bytes are empty sums */
    uint32_t first_class, end_class, first_sum, end_sum;
} shared_sums_t;

#define NO_LEADER UINT32_MAX

static inline uint32_t equal_table_words(const circuit_t *circuit) {
    return 2 * circuit->header.instances + 4;
}

/* MSMs over bits give each partition one bit of a bucket's number, and this many partitions one
 * bank. */
enum { PARTITIONS_PER_BANK = 16 };

/* Multiples of one point: entry (bank << bank_bits) + i is what bucket i of that bank stands for,
 * that is, the point times the digit times its window's power of two. */
typedef struct {
    group_t group;
    windows_t windows;
    place_t points; /* affine */
} multiples_t;

/* Affine points of G1 to multiply, infinity included. They lie in runs of 2^run_bits: `skipped`
 * runs stay as they are, the next `taken` runs are multiplied, and so on by turns. */
typedef struct {
    place_t points, factors;
    uint32_t count; /* of the points that are multiplied */
    uint32_t run_bits, skipped, taken;
    uint32_t factor_bits; /* the i-th of those gets the fr_t factors[i >> factor_bits] */
} scaling_t;

/* PRODUCT_FP_TENSOR is Fp's as a GPU's MSMs form it, on its tensor cores. */
typedef enum { PRODUCT_FR, PRODUCT_FP, PRODUCT_FP_TENSOR } product_t;

struct backend {
    const char *name;
    bool uses_host_memory;
    uint32_t chunk_points;  /* how many bases suit one operation */
    uint32_t max_bank_bits; /* beyond this, wider windows lose to the memory system */
    double reduce_cost;     /* of reducing one bucket, in additions to a bucket */

    /* With no device, or no driver, this fails and says why. */
    status_t (*count_devices)(uint32_t *count);
    /* Without opening the device, which would take some of its memory. */
    status_t (*identify)(device_identity_t *identity, uint32_t ordinal);
    status_t (*open)(device_t **device, uint32_t ordinal);
    void (*close)(device_t *device);
    status_t (*describe)(device_t *device, device_info_t *info);
    /* STATUS_NO_MEMORY leaves the device usable. The memory is not zeroed. */
    status_t (*allocate)(device_t *device, place_t *place, size_t bytes);
    void (*release)(device_t *device, place_t place);

    /* Work on an urgent queue overtakes work that other queues have already started. */
    status_t (*open_queue)(device_t *device, queue_t **queue, bool urgent);
    void (*close_queue)(queue_t *queue);
    /* Waits for the queue, and adds to `*busy_seconds` the time since the last finish that the
     * device spent on it, by the device's own clock. */
    status_t (*finish)(queue_t *queue, double *busy_seconds);

    status_t (*zero)(queue_t *queue, place_t place, size_t bytes);
    /* These two are done with the host's bytes when they return. */
    status_t (*upload)(queue_t *queue, place_t to, const void *from, size_t bytes);
    status_t (*download)(queue_t *queue, void *to, place_t from, size_t bytes);
    /* Copies from a file beside the queue's pending work, which must not touch `to`. */
    status_t (*read_file)(queue_t *queue, place_t to, int descriptor, uint64_t offset,
                          size_t bytes);
    /* Turns stored points into affine ones, in place. One that is malformed or, with
     * `check_curve`, off the curve makes this call or the next finish fail with STATUS_BAD_KEY. */
    status_t (*decode_points)(queue_t *queue, group_t group, place_t points, size_t count,
                              bool check_curve);

    /* Runs one stage of the circuit in every partition. */
    status_t (*run_stage)(queue_t *queue, const witnesses_t *witnesses, stage_t stage);
    /* Fills a vector of the domain's size with one side's row values, as evaluations. Input i
     * adds the row `input * 0 = 0` after the circuit's own, and the rest are zero. */
    status_t (*evaluate_rows)(queue_t *queue, place_t vector, const witnesses_t *witnesses,
                              uint32_t partition, matrix_id_t side);
    /* Multiplies each element of such a vector by that value, for A or B. If `crossed` has a
     * handle, adds its elements times the values of the other of the two. */
    status_t (*multiply_rows)(queue_t *queue, place_t vector, const witnesses_t *witnesses,
                              uint32_t partition, matrix_id_t side, place_t crossed);
    /* As `combine`, with the values of C's rows for y. */
    status_t (*combine_rows)(queue_t *queue, place_t x, const witnesses_t *witnesses,
                             uint32_t partition, const combination_t *factors);

    /* Vectors hold fr_t. log_size is 1 to MAX_LOG_DOMAIN. */
    status_t (*ntt)(queue_t *queue, place_t vector, uint32_t log_size, ntt_kind_t ntt);
    /* x[i] *= y[i] */
    status_t (*multiply)(queue_t *queue, place_t x, place_t y, size_t count);
    /* x[i] = x_factor x[i] + y_factor y[i], left as scalar_t. */
    status_t (*combine)(queue_t *queue, place_t x, const fr_t *x_factor, place_t y,
                        const fr_t *y_factor, size_t count);

    size_t (*bucket_bytes)(group_t group);
    /* Enough for either group. */
    size_t (*scratch_bytes)(device_t *device, size_t max_terms);
    /* Adds affine bases by the digits of scalar_t values: count * windows.count terms for each of
     * the buckets' partitions, whose `count` bases and scalars lie end to end. */
    status_t (*msm_add_dense)(queue_t *queue, const buckets_t *buckets, windows_t windows,
                              place_t bases, place_t scalars, size_t count);
    /* The same for the members that are field variables, whose bases serve every partition. */
    status_t (*msm_add_witness)(queue_t *queue, const buckets_t *buckets, windows_t windows,
                                const witnesses_t *witnesses, const members_t *members);
    /* Adds the base of each member that is a bit, once in each bank, to the bucket whose number
     * is its values in that bank's partitions: members * banks terms. Bucket 0 may be left out.
     * With one partition, any further bits of that number are the backend's to choose. */
    status_t (*msm_add_bits)(queue_t *queue, const buckets_t *buckets, const witnesses_t *witnesses,
                             const members_t *members);
    /* Gives the host bank_bits + 1 points (g1_t or g2_t) for each bank, and spoils the buckets.
     * Point j sums the buckets whose number has bit j set; the last point sums them all. */
    status_t (*msm_reduce)(queue_t *queue, void *sums, const buckets_t *buckets);

    /* These four let equal instances of one whole witness share their scalars.
     *
     * Writes a uint32_t for each instance: its leader, which is the same one of them for all that
     * are equal, or NO_LEADER if it has no field variable. `table` has equal_table_words zeros. */
    status_t (*find_equal)(queue_t *queue, place_t leaders, place_t table,
                           const witnesses_t *witnesses);
    /* From now on msm_add_witness takes the variables of instances[first, end) for zero. */
    status_t (*mark_shared)(queue_t *queue, const witnesses_t *witnesses, place_t instances,
                            uint32_t first, uint32_t end);
    /* Adds to each sum those of its bases that are among the members'. */
    status_t (*sum_shared_bases)(queue_t *queue, const shared_sums_t *sums,
                                 const witnesses_t *witnesses, const members_t *members);
    /* Writes each sum as an affine base, and its variables' value as a scalar_t. */
    status_t (*list_shared_terms)(queue_t *queue, place_t bases, place_t scalars,
                                  const shared_sums_t *sums, const witnesses_t *witnesses);

    /* For keys: stored[i] is the table's point times the fr_t factors[i], as a file stores it. */
    status_t (*multiply_fixed)(queue_t *queue, place_t stored, const multiples_t *multiples,
                               place_t factors, size_t count);
    /* These two make an NTT over G1, for prepared keys. A factor of one costs nothing, a small
     * integer a tenth of another, and a fourth root of unity two fifths. */
    status_t (*scale_points)(queue_t *queue, const scaling_t *scaling);
    /* In each two runs of 2^gap_bits affine points, u and v become u + v and u - v. */
    status_t (*g1_butterflies)(queue_t *queue, place_t points, size_t pairs, uint32_t gap_bits);

    /* For benchmarks: each of `count` pairs of elements, x and y, gets x y^repeats for its x. */
    status_t (*repeat_products)(queue_t *queue, product_t product, place_t pairs, size_t count,
                                uint32_t repeats);
};

extern const backend_t cpu_backend;
extern const backend_t cuda_backend; /* in a build without CUDA it finds no device, and says so */

typedef enum { BACKEND_AUTO, BACKEND_CPU, BACKEND_CUDA } backend_choice_t;

/* "auto", "cpu" or "cuda". */
status_t backend_choice_parse(backend_choice_t *choice, const char *name);
/* Whether this program was built with it. It asks no driver. */
bool backend_has_cuda(void);
/* Logs what BACKEND_AUTO chose, and why. BACKEND_CUDA without a usable GPU is an error. */
status_t backend_choose(const backend_t **backend, backend_choice_t choice);

/* The cheapest windows for a sum of that many terms. Wider ones mean fewer additions, and more
 * buckets to hold and to reduce. */
windows_t backend_windows(const backend_t *backend, size_t scalars, size_t max_buckets);

C_LINKAGE_END
