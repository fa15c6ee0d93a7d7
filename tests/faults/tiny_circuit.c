/* Takes circuit_build's place for PoSt at 2 KiB. It has the real inputs and a dozen rows, with bits
 * and field elements. So a whole job, every step of it real, costs milliseconds. */
#include "faults/injection/plan.h"
#include "filecoin/post/post.h"
#include "gadgets/numbers.h"

status_t build_tiny_circuit(circuit_t **circuit, circuit_id_t id) __asm__("__wrap_circuit_build");

status_t build_tiny_circuit(circuit_t **circuit, circuit_id_t id) {
    enum { CHALLENGE_BITS = 6 };
    layout_t layout;
    uint32_t inputs = post_inputs(post_shape(id));
    place_inputs(&layout, inputs);
    /* tests/filecoin/test_out_of_memory.c fails each further allocation, in a real circuit. */
    bool was_spared = thread_is_spared;
    thread_is_spared = true;
    wire_t comm_r_last = place_advice(&layout, 1);
    wire_t comm_c = place_advice(&layout, 1);
    wire_t comm_r = place_public_advice(&layout);
    place_unpacked(&layout, layout_next_input(&layout), CHALLENGE_BITS);
    place_product(&layout, place_product(&layout, comm_r_last, comm_c), comm_r);
    while (layout.next_input < inputs)
        layout_next_input(&layout);
    status_t status = layout_finish(&layout, circuit);
    thread_is_spared = was_spared;
    return status;
}
