#include "cli/memmon/nvml.h"

#include <dlfcn.h>
#include <math.h>
#include <string.h>

#define LIBRARY "libnvidia-ml.so.1"

enum { MOST_USERS = 256 };

/* The library's nvmlMemory_t and nvmlProcessInfo_v2_t. */
typedef struct {
    uint64_t total, free, used;
} gpu_memory_t;

typedef struct {
    uint32_t id;
    uint64_t bytes; /* all ones if unknown */
    uint32_t gpu_instance, compute_instance;
} gpu_user_t;

/* Each function gives 0 for success. */
static struct {
    unsigned gpus; /* 0 until it is loaded */
    int (*start)(void);
    int (*count_gpus)(unsigned *count);
    int (*find_gpu)(unsigned index, void **gpu);
    int (*read_memory)(void *gpu, gpu_memory_t *memory);
    int (*list_users)(void *gpu, unsigned *count, gpu_user_t *users);
} nvml;

static status_t find(void *library, void *function, const char *name) {
    void *symbol = dlsym(library, name);
    memcpy(function, (const void *)&symbol, sizeof symbol);
    return symbol ? STATUS_OK : failure(STATUS_BAD_DEVICE, LIBRARY " has no %s", name);
}

status_t nvml_load(void) {
    void *library = dlopen(LIBRARY, RTLD_NOW);
    if (!library)
        return failure(STATUS_BAD_DEVICE, "%s", dlerror());
    TRY(find(library, (void *)&nvml.start, "nvmlInit_v2"));
    TRY(find(library, (void *)&nvml.count_gpus, "nvmlDeviceGetCount_v2"));
    TRY(find(library, (void *)&nvml.find_gpu, "nvmlDeviceGetHandleByIndex_v2"));
    TRY(find(library, (void *)&nvml.read_memory, "nvmlDeviceGetMemoryInfo"));
    TRY(find(library, (void *)&nvml.list_users, "nvmlDeviceGetComputeRunningProcesses_v2"));
    int error = nvml.start();
    if (error || (error = nvml.count_gpus(&nvml.gpus)))
        return failure(STATUS_BAD_DEVICE, LIBRARY " gives error %d; try nvidia-smi", error);
    return nvml.gpus ? STATUS_OK : failure(STATUS_BAD_DEVICE, "the driver has no GPU");
}

void nvml_sample(double *of_tree, double *of_all, const process_tree_t *tree) {
    bool has_stranger = false;
    *of_tree = *of_all = nvml.gpus ? 0 : NAN;
    for (unsigned index = 0; index < nvml.gpus; index++) {
        void *gpu = NULL;
        gpu_memory_t memory;
        gpu_user_t users[MOST_USERS];
        unsigned count = MOST_USERS;
        bool found = nvml.find_gpu(index, &gpu) == 0;
        *of_all += found && nvml.read_memory(gpu, &memory) == 0 ? (double)memory.used : NAN;
        if (!found || nvml.list_users(gpu, &count, users) != 0) {
            *of_tree = NAN;
            count = 0;
        }
        for (unsigned i = 0; i < count; i++) {
            size_t place = process_tree_find(tree, (pid_t)users[i].id);
            has_stranger = has_stranger || place == tree->count;
            if (place < tree->members)
                *of_tree += users[i].bytes == UINT64_MAX ? NAN : (double)users[i].bytes;
        }
    }
    /* In a container the driver may name processes by the host's ids. A user that is nobody here
     * could then be a member, so that finding no member proves nothing. */
    if (*of_tree == 0 && has_stranger)
        *of_tree = NAN;
}
