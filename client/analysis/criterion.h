/* SPDX-License-Identifier: GPL-2.0 */
/* The values that a filter has for one key, and which of them the events have had. */
#ifndef ANALYSIS_CRITERION_H
#define ANALYSIS_CRITERION_H

#include "analysis/keys.h"
#include "analysis/pattern.h"

enum filter_kind {
	FILTER_PID,
	FILTER_TID,
	FILTER_COMM,
	FILTER_CGROUP,
	FILTER_CPU,
	FILTER_TYPE,
	FILTER_LOCK,
	FILTER_CALLER,
	FILTER_WHERE, /* each of its values must hold */
	FILTER_ONLY, /* any key */
	FILTER_NOT,
	FILTERS
};

#define ANY_COLUMN (-1)
#define CGROUP_NAME_COLUMN MAX_KEY_COLUMNS

/* What of an event is looked at. */
struct subject {
	enum filter_kind kind; /* FILTER_ONLY unless it has an option of its own */
	enum key key;
	int column; /* of the key */
	const char *name;
};

struct value {
	struct pattern pattern;
	bool is_number;
	uint32_t first, last;
	uint64_t address; /* or 0 */
	uint64_t *subtypes; /* for each kind of event, if it is in a type_filter; or NULL */
	/* A name may have a comma, or end in a space. Such a list is also tried as one name. */
	char *whole_list;
	bool exists; /* something has it */
	bool matched; /* an event has */
};

/* Things that are matched by name have numbers, and each is matched once. */
enum thing {
	THING_NAME,
	THING_FRAME,
	THING_VALUE, /* of the key */
	THINGS
};

struct criterion {
	struct subject subject;
	bool is_negated;
	GArray *values;
	GHashTable *verdicts[THINGS];
	uint32_t generation; /* of the names that those are for */
};

struct criterion *criterion_new(const struct subject *subject, bool is_negated);
void criterion_free(void *criterion);

static inline struct value *criterion_value(const struct criterion *criterion, size_t index)
{
	return index < criterion->values->len ?
		       &g_array_index(criterion->values, struct value, index) :
		       NULL;
}

/* For a for loop. */
#define EACH_VALUE(name, criterion)                         \
	struct value *name = criterion_value(criterion, 0); \
	name;                                               \
	name = criterion_value(criterion, name - criterion_value(criterion, 0) + 1)

/* Adds the values in a list. @what names it in errors. */
bool criterion_add(struct criterion *criterion, const char *what, const char *list, GError **error);

/* Whether @event has one of the values. Unless it is @real, no value counts as matched by it. */
bool criterion_has(struct criterion *criterion, const struct event *event,
		   const struct key_context *context, bool real);

/* The names that it has been asked about, in no order. They last until names_forget(). */
GPtrArray *criterion_names_seen(const struct criterion *criterion);

bool is_subtype_of(const struct event_kind *kind, const char *text);

/* Sets the error for a type that is in no type_filter, and returns false. */
bool refuse_type(const char *text, GError **error);

#endif
