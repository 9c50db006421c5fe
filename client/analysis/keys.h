/* SPDX-License-Identifier: GPL-2.0 */
/* What rows can be grouped by. */
#ifndef ANALYSIS_KEYS_H
#define ANALYSIS_KEYS_H

#include "model/event.h"
#include "model/table.h"

/*
 * The keys that several views have. A probe gives a key of its own a number that no key
 * has, here or in another probe; the gaps are such numbers. Lists of keys are in this order.
 */
enum key {
	KEY_TIME, /* not for --by: --interval adds it */
	KEY_HOST,
	KEY_LOCK,
	KEY_ADDRESS,
	KEY_TYPE,
	KEY_PROCESS,
	KEY_THREAD,
	KEY_CGROUP,
	KEY_CPU,
	KEY_SYSCALL = 10,
	KEY_ERRNO = 13,
	KEY_HOLDER,
	KEY_HOLDER_CALLER,
	KEY_CALLER,
	KEY_STACK,
	KEY_PROGRAM, /* comm: a process without its pid. Every view with processes has it. */
	KEY_IDLE = 23,
	KEY_ARGUMENT = 32, /* from here on, numbers go to arguments as they are typed */
	KEYS = 64 /* so that a set of them has 64 bits */
};

#define ARGUMENT_KEYS (UINT64_MAX << KEY_ARGUMENT)
#define HOLDER_KEYS (BIT(KEY_HOLDER) | BIT(KEY_HOLDER_CALLER))

#define MAX_KEY_COLUMNS 4

/* What a key may need besides the event. */
struct key_context {
	uint64_t interval;
	uint32_t host; /* string */
	GHashTable *thread_names; /* each thread's latest, by its key */
	bool (*is_idle)(const struct event *event); /* the view's */
	bool caller_for_stack; /* an event without a stack gets one of its caller alone */
};

/* How diff finds a value again in another recording. */
enum matching {
	MATCH_CELLS, /* by its cells: stacks by function, and tasks by name without their ids */
	MATCH_FRAME, /* likewise, but the value is a frame, which loses its line first */
	MATCH_LOCK, /* the value is a lock's name, which may end in a caller */
	MATCH_NEVER, /* it changes from one boot to the next */
};

struct key_kind {
	const char *name;
	uint64_t (*value)(const struct event *event, const struct key_context *context);
	void (*cells)(uint64_t value, const struct key_context *context, struct cell *cells);
	struct column columns[MAX_KEY_COLUMNS];
	bool host_local; /* equal values on two hosts are not the same thing */
	enum matching match;
	enum key number; /* of a probe's own key */
	const char *argument; /* its name, for a key that has this in place of value() */
	struct column measure; /* for a histogram of that argument */
};

/* By number. One that is free has no cells(). */
extern struct key_kind key_kinds[KEYS];

/* Aborts if the number is taken. */
void key_register(const struct key_kind *key);

uint64_t key_value(enum key key, const struct event *event, const struct key_context *context);

/* Whether @text starts with "arg:". */
bool names_argument(const char *text);

/* "arg:skb.len". The prefix is optional here, and -> stands for a dot. */
bool parse_argument_key(const char *text, enum key *key, GError **error);

/* A text cell as one word, and back. 0 is an unknown one. */
static inline uint64_t text_word(const struct cell *cell)
{
	return cell->id | (uint64_t)cell->is_number << 32;
}

static inline struct cell word_text(uint64_t word)
{
	return (struct cell){ .known = word, .is_number = word >> 32, .id = (uint32_t)word };
}

/* Beside its path, a value of KEY_CGROUP has the name of its container or its unit. */
static inline struct cell cgroup_name_cell(uint64_t value)
{
	return id_cell(value >> 32);
}

/* For a probe's own keys: the event's name, its subtype's name, and its other_task. */
typedef uint64_t key_value_fn(const struct event *event, const struct key_context *context);
typedef void key_cells_fn(uint64_t value, const struct key_context *context, struct cell *cells);
key_value_fn name_value, subtype_value, other_thread_value;
key_cells_fn id_cells, word_cells, stack_cells, other_thread_cells;

struct key_list {
	enum key keys[KEYS];
	unsigned int count;
};

/* clang-format off */
#define KEY_LIST(...) { { __VA_ARGS__ }, sizeof((int[]){ __VA_ARGS__ }) / sizeof(int) }
/* clang-format on */

/* Appends those in a list that are in the set @allowed. @what names the list in errors. */
bool parse_keys(const char *what, const char *text, uint64_t allowed, struct key_list *keys,
		GError **error);
uint64_t key_set(const struct key_list *list);

/* Does nothing if it is there already. A process or a thread has a comm, and takes its place. */
void key_append(struct key_list *list, enum key key);

size_t key_column_count(enum key key);

#endif
