// SPDX-License-Identifier: GPL-2.0
#include "analysis/spread.h"

#include <string.h>

/* A part is made for each step and row, so these bound the time and the memory that it takes. */
#define MAX_STEPS_COVERED 100000
#define MAX_PIECES 1000000

struct spread {
	const struct view *view;
	const struct query *query;
	uint32_t slots; /* of the sums that are times */
	size_t pieces;

	/* The event that the view is adding, if @part is not NULL. */
	struct tally_part *part;
	struct event event;
	struct part_key key;
	struct sum before[MAX_SUMS];
	struct tally_part late;
};

const struct view_metric *spread_metric(const struct view *view, const struct column *column)
{
	for (const struct view_metric *each = view->metrics; each && each->column; each++) {
		if (column->unit == UNIT_NS && !column->is_level &&
		    !strcmp(each->column, column->name))
			return each;
	}
	return NULL;
}

struct spread *spread_new(const struct view *view, const struct query *query)
{
	struct spread spread = { view, query };

	for (const struct view_column *each = view->columns; each && each->cell; each++) {
		const struct view_metric *metric = spread_metric(view, &each->column);

		spread.slots |= metric ? metric->sums : 0;
	}
	return spread.slots ? g_memdup(&spread, sizeof(spread)) : NULL;
}

void spread_free(struct spread *spread)
{
	part_clear(&spread->late);
	g_free(spread);
}

static struct stretch whole_stretch(const struct event *event)
{
	return stretch_before(event->time, event->duration);
}

static void begin(struct spread *spread, const struct event *event, const struct part_key *key,
		  struct tally *tally)
{
	spread->part = part_of(tally);
	spread->event = *event;
	spread->key = *key;
	for (unsigned int slot = 0; slot < MAX_SUMS; slot++) {
		spread->before[slot] = tally->sums[slot];
		if (spread->slots & BIT(slot))
			tally->sums[slot] = (struct sum){ 0 };
	}
}

void spread_begin(struct spread *spread, const struct event *event, const struct part_key *key,
		  struct tally *tally)
{
	if (whole_stretch(event).start < MAX(key->words[0], spread->query->from))
		begin(spread, event, key, tally);
}

struct tally *spread_begin_late(struct spread *spread, const struct event *event,
				const struct part_key *key)
{
	struct tally *tally;

	part_clear(&spread->late);
	tally = part_tally(&spread->late);
	begin(spread, event, key, tally);
	return tally;
}

/* Pieces are added up again into longer steps, so each has its share of the variance. */
static void add_share(struct sum *to, const struct sum *sum, double share)
{
	sum_merge(to,
		  &(struct sum){ 0, sum->exact * share, sum->scaled * share, sum->variance * share,
				 sum->exact_squares * share, sum->scaled_squares * share });
}

static struct part_key key_of_pieces(const struct spread *spread)
{
	struct part_key key = spread->key;

	/* Programs get them only in the timeline. */
	if (!spread->query->for_people)
		memset(key.words, 0, key.count * sizeof(*key.words));
	key.flags |= PART_SPREAD;
	return key;
}

static void spread_sum(struct spread *spread, const struct spread_sink *sink,
		       const struct tally *added, unsigned int slot)
{
	const struct event *event = &spread->event;
	const struct query *query = spread->query;
	struct stretch stretch = spread->view->stretch_of ? spread->view->stretch_of(event, slot) :
							    whole_stretch(event);
	uint64_t step = sink->step, end = MIN(stretch.end, query->to ?: UINT64_MAX);
	struct part_key key = key_of_pieces(spread);

	for (uint64_t at = MAX(stretch.start, query->from), length; at < end; at += length) {
		struct tally *piece;

		key.words[0] = at - at % step;
		piece = sink->tally_at(sink->context, &key);
		length = MIN(step - at % step, end - at);
		spread->pieces += !sum_value(&piece->sums[slot]);
		tally_merge_facts(piece, added);
		add_share(&piece->sums[slot], &added->sums[slot],
			  (double)length / (double)(stretch.end - stretch.start));
	}
}

static bool has_room(const struct spread *spread, uint64_t step)
{
	struct stretch stretch = whole_stretch(&spread->event);
	uint64_t start = MAX(stretch.start, spread->query->from);
	uint64_t end = MIN(stretch.end, spread->query->to ?: UINT64_MAX);

	return spread->pieces < MAX_PIECES && (end - MIN(start, end)) / step < MAX_STEPS_COVERED;
}

bool spread_end(struct spread *spread, const struct spread_sink *sink)
{
	struct tally_part *part = g_steal_pointer(&spread->part);
	struct tally *tally, added;
	bool fits;

	if (!part)
		return true;
	fits = has_room(spread, sink->step);
	tally = part_tally(part);
	added = *tally;
	for (unsigned int slot = 0; slot < MAX_SUMS; slot++) {
		if (!(spread->slots & BIT(slot)))
			continue;
		tally->sums[slot] = spread->before[slot];
		if (!fits)
			sum_merge(&tally->sums[slot], &added.sums[slot]);
	}
	for (unsigned int slot = 0; fits && slot < MAX_SUMS; slot++) {
		struct part_key at_end = spread->key;

		if (!(spread->slots & BIT(slot)) || !added.sums[slot].samples)
			continue;
		at_end.flags |= PART_AT_END;
		if (part != &spread->late)
			sum_merge(&sink->tally_at(sink->context, &at_end)->sums[slot],
				  &added.sums[slot]);
		if (sum_value(&added.sums[slot]))
			spread_sum(spread, sink, &added, slot);
	}
	return fits;
}
