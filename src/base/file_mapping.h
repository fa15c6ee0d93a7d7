/* Reading a file's cached pages while its server is away.
 *
 * NFS, and most FUSE file systems, ask their server before a read even if the pages are cached, but
 * not before a page of a mapping is used. So file_read_at serves such files from a mapping. The
 * kernel does the copying, and so a file that is cut short raises no signal. That takes about twice
 * the processor time of a read, so it suits no other file. */
#pragma once

#include "base/portable.h"

/* From statfs(2). Ubuntu 22.04's <linux/magic.h> lacks it. */
enum { FUSE_MAGIC = 0x65735546 };

/* Whether it lies on such a file system. Waits for the disk. */
bool file_is_remote(int descriptor);

/* A file that cannot be mapped is read as before. */
void file_mapping_add(int descriptor, size_t bytes);
/* Before the descriptor is closed, and once no read of it is under way. */
void file_mapping_remove(int descriptor);
/* False if the file has no mapping, or if the copy fails: a plain read then says why. */
bool file_mapping_read(int descriptor, void *bytes, size_t length, uint64_t offset);
