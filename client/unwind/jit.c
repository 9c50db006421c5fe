// SPDX-License-Identifier: GPL-2.0
#include "unwind/jit.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "model/names.h"
#include "unwind/paths.h"
#include "util/clock.h"

#define MAX_DIRECTORIES 64
#define MAX_MAP_SIZE (256 << 20)
#define BLOCK_SIZE 65536
#define START_TIME_FIELD 22

struct code {
	uint64_t start, end;
	uint32_t frame, generation; /* of the names; 0 until it is needed */
	char name[];
};

struct user_jit {
	uint32_t pid;
	uint32_t inner_pid; /* in its own namespace */
	bool foreign; /* its /tmp is not the client's */
	int directory; /* that /tmp, or -1 */
	int64_t started; /* wall time */
	_Atomic uint64_t ended;

	/* The rest is the main thread's. */
	uint64_t checked;
	ino_t inode;
	off_t position;
	GTree *codes; /* by start; none overlap */
	uint32_t number; /* for frames; 0 until one needs it */
	GHashTable *unnamed; /* addresses, with their frames; or NULL */
};

/* Counted up in find_directory() and down in jit_clear(), on any thread. It orders nothing. */
static atomic_int directories;

static bool read_proc(uint32_t pid, const char *name, char **text)
{
	g_autofree char *path = g_strdup_printf("/proc/%u/%s", pid, name);

	return g_file_get_contents(path, text, NULL, NULL);
}

static uint32_t find_inner_pid(uint32_t pid)
{
	g_autofree char *status = NULL;
	char *line = read_proc(pid, "status", &status) ? strstr(status, "\nNStgid:\t") : NULL;

	if (!line)
		return pid;
	*strchrnul(line + 1, '\n') = '\0';
	return strtoul(strrchr(line, '\t'), NULL, 10);
}

/* The present if the process has gone, so that no older map is trusted. */
static int64_t find_start(uint32_t pid)
{
	g_autofree char *text = NULL;
	const char *field = read_proc(pid, "stat", &text) ? strrchr(text, ')') : NULL;
	int64_t now = clock_ns(CLOCK_REALTIME);

	for (int i = 2; field && i < START_TIME_FIELD; i++)
		field = strchr(field + 1, ' ');
	if (!field)
		return now;
	return now - clock_ns(CLOCK_BOOTTIME) +
	       strtoll(field, NULL, 10) * (NS_PER_SECOND / sysconf(_SC_CLK_TCK));
}

static void find_directory(struct user_jit *jit)
{
	int fd = user_locate_in_root(jit->pid, "/tmp");
	struct stat theirs, ours;

	if (fd < 0)
		return;
	jit->foreign = fstat(fd, &theirs) || stat("/tmp", &ours) || theirs.st_dev != ours.st_dev ||
		       theirs.st_ino != ours.st_ino;
	if (jit->foreign && directories < MAX_DIRECTORIES) {
		directories++;
		jit->directory = fd;
	} else {
		close(fd);
	}
}

struct user_jit *user_jit_new(uint32_t pid, uint64_t started)
{
	/* The count is atomic, since the tracker's thread and the main one both hold references. */
	struct user_jit *jit = g_atomic_rc_box_new0(struct user_jit);

	jit->pid = pid;
	jit->directory = -1;
	/* In this order, a process that exits meanwhile leaves no inner pid with the wrong /tmp. */
	find_directory(jit);
	jit->inner_pid = find_inner_pid(pid);
	jit->started = started ? to_file_time(started) : find_start(pid);
	return jit;
}

struct user_jit *user_jit_ref(struct user_jit *jit)
{
	return g_atomic_rc_box_acquire(jit);
}

static void jit_clear(gpointer data)
{
	struct user_jit *jit = data;

	if (jit->directory >= 0) {
		close(jit->directory);
		directories--;
	}
	g_clear_pointer(&jit->codes, g_tree_unref);
	g_clear_pointer(&jit->unnamed, g_hash_table_unref);
}

void user_jit_unref(struct user_jit *jit)
{
	g_atomic_rc_box_release_full(jit, jit_clear);
}

void user_jit_end(struct user_jit *jit, uint64_t time)
{
	jit->ended = time;
}

/* Overlapping code compares as equal. */
static gint by_range(gconstpointer a, gconstpointer b, gpointer unused G_GNUC_UNUSED)
{
	const struct code *x = a, *y = b;

	return (x->start >= y->end) - (x->end <= y->start);
}

/* A line is "START SIZE NAME". A later one replaces those that it overlaps. */
static void add_line(struct user_jit *jit, char *line)
{
	char *size, *name;
	uint64_t start = strtoull(line, &size, 16), end = start + strtoull(size, &name, 16);
	struct code *code;

	if (size == line || end <= start || !g_ascii_isspace(*name) || !*g_strstrip(name))
		return;
	code = g_malloc0(sizeof(*code) + strlen(name) + 1);
	code->start = start;
	code->end = end;
	strcpy(code->name, name);
	while (g_tree_remove(jit->codes, code))
		;
	g_tree_insert(jit->codes, code, code);
}

/* A last line without its newline is still being written, and waits for the next time. */
static void read_lines(struct user_jit *jit, int fd)
{
	g_autofree char *block = g_malloc(BLOCK_SIZE);
	ssize_t size;

	while (jit->position < MAX_MAP_SIZE &&
	       (size = pread(fd, block, BLOCK_SIZE, jit->position)) > 0) {
		char *line = block, *end;

		for (; (end = memchr(line, '\n', block + size - line)); line = end + 1) {
			*end = '\0';
			add_line(jit, line);
		}
		if (line == block)
			break;
		jit->position += line - block;
	}
}

static int open_map(const struct user_jit *jit)
{
	int directory = jit->directory, fd;
	char name[32];

	snprintf(name, sizeof(name), "perf-%u.map", jit->inner_pid);
	if (directory >= 0)
		return user_open_at(directory, name, O_NOFOLLOW);
	if (jit->foreign && jit->ended)
		return -1;
	directory = user_locate_in_root(jit->foreign ? jit->pid : 0, "/tmp");
	if (directory < 0)
		return -1;
	fd = user_open_at(directory, name, O_NOFOLLOW);
	close(directory);
	return fd;
}

/* Maps outlive their processes, and pids come round again. */
static bool is_own_map(const struct user_jit *jit, const struct stat *status)
{
	int64_t written = timespec_ns(status->st_mtim);
	uint64_t ended = jit->ended;

	return written + FILE_TIME_LAG >= jit->started &&
	       (!ended || written <= to_file_time(ended));
}

static void refresh(struct user_jit *jit)
{
	int fd = open_map(jit);
	struct stat status;

	if (fd < 0)
		return;
	if (!fstat(fd, &status) && is_own_map(jit, &status)) {
		if (!jit->codes || status.st_ino != jit->inode || status.st_size < jit->position) {
			g_clear_pointer(&jit->codes, g_tree_unref);
			jit->codes = g_tree_new_full(by_range, NULL, g_free, NULL);
			jit->inode = status.st_ino;
			jit->position = 0;
		}
		read_lines(jit, fd);
	}
	close(fd);
}

static struct code *find_code(const struct user_jit *jit, uint64_t address)
{
	struct code wanted = { .start = address, .end = address + 1 };

	return jit->codes ? g_tree_lookup(jit->codes, &wanted) : NULL;
}

static uint32_t unnamed_frame(struct user_jit *jit, uint64_t address)
{
	static uint32_t numbers;
	g_autofree char *label = NULL;
	uint32_t id;

	jit->number = jit->number ?: ++numbers;
	jit->unnamed = jit->unnamed ?: g_hash_table_new(NULL, NULL);
	id = GPOINTER_TO_UINT(g_hash_table_lookup(jit->unnamed, GSIZE_TO_POINTER(address)));
	if (id)
		return id;
	label = g_strdup_printf(USER_JIT_OBJECT "+0x%" PRIx64, address);
	id = frame_id(&(struct frame){ .function = string_id(label),
				       .object = string_id(USER_JIT_OBJECT),
				       .flags = FRAME_UNNAMED,
				       .jit = jit->number,
				       .address = address });
	g_hash_table_insert(jit->unnamed, GSIZE_TO_POINTER(address), GUINT_TO_POINTER(id));
	return id;
}

uint32_t user_jit_frame(struct user_jit *jit, uint64_t time, uint64_t address)
{
	struct code *code;

	if (time >= jit->checked) {
		jit->checked = monotonic_now();
		refresh(jit);
	}
	code = find_code(jit, address);
	if (!code)
		return unnamed_frame(jit, address);
	if (code->generation != names_generation())
		code->frame = frame_id(&(struct frame){ .function = string_id(code->name),
							.object = string_id(USER_JIT_OBJECT) });
	code->generation = names_generation();
	return code->frame;
}

bool user_jit_is_unsettled(const struct user_jit *jit)
{
	return jit->unnamed;
}

bool user_jit_ended_before(const struct user_jit *jit, uint64_t time)
{
	uint64_t ended = jit->ended;

	return ended && ended < time;
}

void user_jit_settle(struct user_jit *jit, struct run *run)
{
	g_autoptr(GHashTable) unnamed = g_steal_pointer(&jit->unnamed);
	GHashTableIter iter;
	gpointer id;

	refresh(jit);
	g_hash_table_iter_init(&iter, unnamed);
	while (g_hash_table_iter_next(&iter, NULL, &id)) {
		struct frame late = *frame_get(GPOINTER_TO_UINT(id));
		const struct code *code = find_code(jit, late.address);

		if (!code)
			continue;
		late.function = string_id(code->name);
		late.flags = FRAME_LATE;
		run_add_late_frame(run, frame_id(&late));
	}
}
