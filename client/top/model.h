/* SPDX-License-Identifier: GPL-2.0 */
/* What top shows, and all that can be done to it. It knows neither terminal nor module. */
#ifndef TOP_MODEL_H
#define TOP_MODEL_H

#include "probes/probes.h"
#include "top/snapshot.h"

#define DEFAULT_SPAN (10 * NS_PER_SECOND)

/* These have a digit each. The key 0 steps through any that come after them. */
#define NUMBERED_VIEWS 9
/* A view's rows, the callers of one, and the stacks of one of those. */
#define LEVELS 3

struct level {
	struct key_list by; /* with the keys of the level above; empty for the view's own */
	struct key_list inherited; /* those keys */
	GArray *pins; /* of the row that was opened to get here, or NULL */
	char *search;
	size_t cursor, scroll;
	GArray *followed; /* pins of the row that the cursor stays on, or NULL at the top */
};

/* Where the user is in one view. */
struct place {
	struct level levels[LEVELS];
	size_t depth;
	const char *sort; /* or NULL */
};

/* Text that takes the table's place. */
struct page {
	char *title; /* NULL if there is none */
	GStrv lines;
	size_t scroll;
};

struct top;

/* A question on the bottom line. */
struct prompt {
	char key;
	const char *question;
	/* It changes nothing if it fails. */
	bool (*apply)(struct top *top, const char *answer, GError **error);
};

struct top {
	struct query *query;
	struct watch_request *request; /* as it was given; the rate and the names change */
	uint64_t span;

	struct history history;
	uint64_t probes; /* of the watch that the history is from; 0 if there is none */
	uint64_t arguments; /* the keys of those that the watch captures */
	bool names_changed;
	uint64_t lost_before; /* in earlier watches */

	const struct view *view;
	struct place places[MAX_VIEWS];
	struct snapshot snapshot;
	size_t visible_rows; /* as last drawn */

	struct page page;
	const struct prompt *prompt; /* being answered, or NULL */
	GString *answer;
	char *message; /* until the next key */

	GPtrArray *saved; /* the names of the recordings that it has made */
	bool paused, quit;
	uint32_t new_rate; /* for the watch to take, or 0 */
};

/* With no @view, it takes the first that fits. Clear @top whatever the result. */
bool top_init(struct top *top, struct query *query, struct watch_request *request,
	      const struct view *view, GError **error);
void top_clear(struct top *top);

struct place *top_place(struct top *top);
struct level *top_level(struct top *top);
const struct view_column *top_sort_column(struct top *top);

void top_tell(struct top *top, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* The probes and the arguments that the view needs, and whether the history is from a watch of them. */
uint64_t top_wanted_probes(struct top *top);
uint64_t top_wanted_arguments(struct top *top);
bool top_needs_new_watch(struct top *top);

/* Drops the history and every name, so no watch may be running. */
void top_forget(struct top *top);

/* Takes a tick of the watch of @probes. */
void top_tick(struct top *top, uint64_t probes, const struct run *run, uint64_t now);

/* Makes the snapshot again, after a change that no view can refuse. */
void top_refresh(struct top *top);

/* Fills in the warnings of @run, which starts zeroed, for what is on the screen. */
void top_warnings(struct top *top, struct run *run);

/* These two change nothing if they fail. */
bool top_set_view(struct top *top, const struct view *view, GError **error);
bool top_set_keys(struct top *top, const struct key_list *keys, GError **error);

void top_move_cursor(struct top *top, ssize_t rows);
void top_move_sort(struct top *top, int columns);

/* Goes down to the selected row's callers, or to its stacks if it has one caller; and back. */
void top_open(struct top *top);
void top_back(struct top *top);

/* Whether @view needs chosen processes, and there are none. */
bool top_lacks_processes_for(const struct top *top, const struct view *view);

#endif
