#include "support/scratch.h"

#include <dirent.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>

static path_t root;

static int remove_entry(const char *path, const struct stat *about, int type, struct FTW *walk) {
    (void)about;
    (void)type;
    (void)walk;
    return remove(path);
}

static void remove_root(void) {
    (void)nftw(root.text, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

path_t path_in(const path_t *folder, const char *name) {
    path_t path;
    assert_true(snprintf(path.text, sizeof path.text, "%s/%s", folder->text, name) < PATH_MAX);
    return path;
}

path_t scratch_folder(void) {
    if (!root.text[0]) {
        const char *temporary = getenv("TMPDIR");
        (void)snprintf(root.text, PATH_MAX, "%s/czk-test-XXXXXX", temporary ? temporary : "/tmp");
        assert_non_null(mkdtemp(root.text));
        assert_int_equal(atexit(remove_root), 0);
    }
    path_t folder = path_in(&root, "XXXXXX");
    assert_non_null(mkdtemp(folder.text));
    return folder;
}

size_t files_in(const path_t *folder) {
    DIR *listing = opendir(folder->text);
    size_t count = 0;
    while (listing && readdir(listing))
        count++;
    assert_true(listing && closedir(listing) == 0);
    return count - 2;
}
