// SPDX-License-Identifier: GPL-2.0
#include "unwind/stacks.h"

#include <errno.h>
#include <unistd.h>

#include "model/names.h"
#include "unwind/images.h"
#include "unwind/tracker.h"
#include "util/clock.h"

#define MAX_FILE_WARNINGS 3
#define SETTLE_INTERVAL NS_PER_SECOND

struct user_stacks {
	const struct arch *arch;
	struct user_rule jit_rule;
	struct run *run;
	struct user_files *files;
	struct user_spaces *spaces;
	struct user_tracker *tracker;
	struct user_images *images;
	GPtrArray *unsettled; /* the JIT maps that lacked a name */
	uint64_t settled_at;
	bool warned_of_gap, warned_of_refusal;
	const char *warned_paths[MAX_FILE_WARNINGS]; /* interned by GLib */
};

struct walk {
	struct user_stacks *stacks;
	uint32_t pid;
	uint64_t time;
	struct user_mapping mapping; /* of the last frame, which the next often shares */
	struct user_image *image;
	struct user_jit *jit;
	uint32_t *frames;
	size_t count;
	bool overflowed;
};

static struct user_stacks *stacks_new(const struct arch *arch, struct run *run)
{
	struct user_stacks *stacks = g_new0(struct user_stacks, 1);

	stacks->arch = arch;
	stacks->jit_rule.frame = arch->frame_pointer;
	stacks->run = run;
	stacks->files = user_files_new();
	stacks->spaces = user_spaces_new();
	stacks->tracker = user_tracker_new(stacks->spaces, stacks->files);
	stacks->images = user_images_new(arch);
	stacks->unsettled = g_ptr_array_new_with_free_func((GDestroyNotify)user_jit_unref);
	return stacks;
}

struct user_stacks *user_stacks_open(struct run *run)
{
	struct user_stacks *stacks = stacks_new(arch_native(), run);
	g_autoptr(GError) error = NULL;

	if (!user_tracker_start(stacks->tracker, &error))
		run_warn(run, "user stacks are unknown, since %s", error->message);
	return stacks;
}

/* A map is complete once its process has gone, and holding on to it may hold a directory open. */
static void settle_ended(struct user_stacks *stacks, uint64_t time)
{
	if (time < stacks->settled_at + SETTLE_INTERVAL)
		return;
	for (guint i = stacks->unsettled->len; i--;) {
		if (!user_jit_ended_before(stacks->unsettled->pdata[i], stacks->settled_at))
			continue;
		user_jit_settle(stacks->unsettled->pdata[i], stacks->run);
		g_ptr_array_remove_index_fast(stacks->unsettled, i);
	}
	stacks->settled_at = time;
}

void user_stacks_settle(struct user_stacks *stacks)
{
	user_tracker_catch_up(stacks->tracker, monotonic_now());
	for (guint i = 0; i < stacks->unsettled->len; i++)
		user_jit_settle(stacks->unsettled->pdata[i], stacks->run);
	g_ptr_array_set_size(stacks->unsettled, 0);
}

void user_stacks_forget_names(struct user_stacks *stacks)
{
	user_images_forget_names(stacks->images);
}

void user_stacks_close(struct user_stacks *stacks)
{
	if (!stacks)
		return;
	user_stacks_settle(stacks);
	g_ptr_array_unref(stacks->unsettled);
	user_tracker_free(stacks->tracker);
	user_images_free(stacks->images);
	user_spaces_free(stacks->spaces);
	user_files_free(stacks->files);
	g_free(stacks);
}

static void warn_of_gap(struct user_stacks *stacks)
{
	if (stacks->warned_of_gap || !user_tracker_had_gap(stacks->tracker))
		return;
	stacks->warned_of_gap = true;
	run_warn(stacks->run, "reports of new mappings were lost, to a full buffer or a CPU coming "
			      "online; user stacks from that moment are [unknown]");
}

static void warn_of_refusal(struct user_stacks *stacks, uint32_t pid)
{
	if (stacks->warned_of_refusal || !user_tracker_was_refused(stacks->tracker, pid))
		return;
	stacks->warned_of_refusal = true;
	run_warn(
		stacks->run,
		"the mappings of some processes, such as pid %u, may not be read, so their user stacks are [unknown]; run as root, or add CAP_SYS_PTRACE and CAP_DAC_READ_SEARCH",
		pid);
}

static void warn_of_file(struct user_stacks *stacks, const char *path)
{
	for (size_t i = 0; i < MAX_FILE_WARNINGS; i++) {
		if (!g_strcmp0(stacks->warned_paths[i], path))
			return;
		if (stacks->warned_paths[i])
			continue;
		stacks->warned_paths[i] = g_intern_string(path);
		if (euidaccess(path, R_OK) && errno == EACCES)
			run_warn(
				stacks->run,
				"%s may not be read, so its frames are offsets; run as root, or add CAP_SYS_PTRACE and CAP_DAC_READ_SEARCH",
				path);
		else
			run_warn(
				stacks->run,
				"%s was changed or gone before it could be read; its frames are offsets",
				path);
		return;
	}
}

static void leave_mapping(struct walk *walk)
{
	user_file_unref(walk->mapping.file);
	g_clear_pointer(&walk->jit, user_jit_unref);
	walk->mapping = (struct user_mapping){ 0 };
	walk->image = NULL;
}

static enum user_answer ask(struct walk *walk, uint64_t address)
{
	return user_spaces_find(walk->stacks->spaces, walk->pid, walk->time, address,
				&walk->mapping, &walk->jit);
}

static bool enter_mapping(struct walk *walk, uint64_t address)
{
	struct user_stacks *stacks = walk->stacks;
	enum user_answer answer;
	struct user_file *file;

	if (walk->mapping.start <= address && address < walk->mapping.end)
		return true;
	leave_mapping(walk);
	answer = ask(walk, address);
	if (answer == USER_BASE_UNREAD) {
		user_tracker_read_base(stacks->tracker, walk->pid);
		answer = ask(walk, address);
	}
	if (answer != USER_MAPPED)
		warn_of_refusal(stacks, walk->pid);
	file = walk->mapping.file;
	if (file) {
		walk->image = user_images_get(stacks->images, file, walk->pid);
		if (!walk->image && user_file_path(file)[0] == '/')
			warn_of_file(stacks, user_file_path(file));
	}
	return answer == USER_MAPPED;
}

/* The last place is kept for "[cut]". */
static void add_frame(struct walk *walk, uint32_t frame)
{
	if (walk->count < USER_MAX_FRAMES - 1)
		walk->frames[walk->count++] = frame;
	else
		walk->overflowed = true;
}

/* Adds the frames for @address. Returns the way to the caller, or NULL if there is none. */
static const struct user_rule *visit(struct walk *walk, uint64_t address)
{
	uint64_t offset = address - walk->mapping.start + walk->mapping.offset;
	const struct user_site *site;

	if (walk->jit) {
		bool is_listed = user_jit_is_unsettled(walk->jit);

		add_frame(walk, user_jit_frame(walk->jit, walk->time, address));
		if (!is_listed && user_jit_is_unsettled(walk->jit))
			g_ptr_array_add(walk->stacks->unsettled, user_jit_ref(walk->jit));
		return &walk->stacks->jit_rule;
	}
	/* A binary that cannot be read likely has no frame pointer, and a guess would skip callers. */
	if (!walk->image) {
		add_frame(walk, user_raw_frame(user_file_name(walk->mapping.file), offset));
		return NULL;
	}
	site = user_image_site(walk->image, offset);
	for (uint32_t i = 0; i < site->count; i++)
		add_frame(walk, site->frames[i]);
	return &site->rule;
}

/* Returns whether it got to the outermost frame. */
static bool unwind(struct walk *walk, const struct samptrace_user_stack *sample)
{
	const struct user_rule *rule;
	struct user_cursor cursor;

	user_cursor_init(&cursor, walk->stacks->arch, sample);
	do {
		/* A return address may belong to the next line, or the next function. */
		uint64_t address = cursor.regs[cursor.arch->ip] - !cursor.interrupted;

		if (!enter_mapping(walk, address))
			return false;
		rule = visit(walk, address);
		if (!rule || walk->overflowed || (sample->flags & SAMPTRACE_USER_32BIT))
			return false;
		if (rule->outermost)
			return true;
	} while (user_rule_step(rule, &cursor));
	return false;
}

uint32_t user_stack(struct user_stacks *stacks, uint32_t pid, uint64_t time,
		    const struct samptrace_user_stack *sample)
{
	uint32_t frames[USER_MAX_FRAMES];
	struct walk walk = { .stacks = stacks, .pid = pid, .time = time, .frames = frames };

	if (!pid || !sample || !sample->regs[stacks->arch->ip])
		return 0;
	user_tracker_catch_up(stacks->tracker, time);
	if (!unwind(&walk, sample)) {
		if (!walk.count)
			add_frame(&walk,
				  frame_id(&(struct frame){ .function = string_id("[unknown]") }));
		frames[walk.count++] = marker_frame_id("[cut]");
	}
	leave_mapping(&walk);
	warn_of_gap(stacks);
	settle_ended(stacks, time);
	return stack_id(frames, walk.count);
}

void user_stacks_follow(struct user_stacks *stacks, uint32_t pid)
{
	user_spaces_follow(stacks->spaces, pid);
}

bool user_stacks_is_followed(struct user_stacks *stacks, uint32_t pid)
{
	return user_spaces_is_followed(stacks->spaces, pid);
}

/* Only code is tracked, but a binary's data lies at a fixed distance after that. */
bool user_variable_at(struct user_stacks *stacks, uint32_t pid, uint64_t time, uint64_t address,
		      struct user_variable *variable)
{
	struct user_mapping code;
	struct user_image *image;
	bool found;

	if (!user_spaces_find_below(stacks->spaces, pid, time, address, &code))
		return false;
	image = user_images_get(stacks->images, code.file, pid);
	found = image && user_image_variable(image, code.offset, address - code.start, variable);
	user_file_unref(code.file);
	return found;
}
