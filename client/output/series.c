// SPDX-License-Identifier: GPL-2.0
/*
 * The module's sums only grow, but what they add up to under a name can fall: a lock gets another
 * name when a module comes or goes, and a removed cgroup's rows give way. A counter then stands
 * still, and goes on from there.
 */
#include "output/series.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>
#include <xxhash.h>

#include "model/event.h"
#include "util/io.h"

/* The reset's time; and by table and then by a row's keys, each counter's last sum and last value. */
#define ROW_TYPE "a(dd)"
#define TABLE_TYPE "a(aay" ROW_TYPE ")"
#define MEMORY_TYPE "(ta{s" TABLE_TYPE "})"

#define NOT_MEASURED (-1.0)

struct reading {
	double sum, shown;
};

struct series {
	char *directory, *path; /* or NULL */
	uint32_t top;
	uint64_t reset_time;
	GHashTable *tables; /* a table's name -> its TABLE_TYPE */
};

static GHashTable *tables_new(void)
{
	return g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
				     (GDestroyNotify)g_variant_unref);
}

/* GVariant reads any bytes as some value of the type, so a damaged file does no harm. */
static void load(struct series *series)
{
	g_autoptr(GVariantIter) tables = NULL;
	g_autoptr(GVariant) memory = NULL;
	GVariant *table;
	char *bytes, *name;
	size_t size;

	if (!g_file_get_contents(series->path, &bytes, &size, NULL))
		return;
	memory = g_variant_ref_sink(g_variant_new_from_data(G_VARIANT_TYPE(MEMORY_TYPE), bytes,
							    size, FALSE, g_free, bytes));
	g_variant_get(memory, MEMORY_TYPE, &series->reset_time, &tables);
	while (g_variant_iter_next(tables, "{s@" TABLE_TYPE "}", &name, &table))
		g_hash_table_insert(series->tables, name, table);
}

struct series *series_new(const char *directory, const char *scope, uint32_t top)
{
	struct series *series = g_new0(struct series, 1);

	series->top = top;
	series->tables = tables_new();
	if (!directory)
		return series;
	series->directory = g_strdup(directory);
	series->path =
		g_strdup_printf("%s/series-%016llx", directory,
				(unsigned long long)XXH64(scope ?: "", strlen(scope ?: ""), top));
	load(series);
	return series;
}

void series_free(struct series *series)
{
	g_hash_table_unref(series->tables);
	g_free(series->directory);
	g_free(series->path);
	g_free(series);
}

/* Returns 0 or an errno. */
static int store(const struct series *series, GVariant *memory)
{
	struct draft draft = { 0 };
	int fd, cause;

	if (g_mkdir_with_parents(series->directory, 0700) ||
	    (fd = draft_create(&draft, series->path, 0600)) < 0)
		return errno;
	cause = io_write(fd, g_variant_get_data(memory), g_variant_get_size(memory));
	close(fd);
	if (!cause && !draft_commit(&draft))
		cause = errno;
	draft_clear(&draft);
	return cause;
}

static void save(const struct series *series, struct run *run)
{
	g_autoptr(GVariant) memory = NULL;
	GVariantBuilder tables;
	GHashTableIter iter;
	gpointer name, table;
	int cause;

	g_variant_builder_init(&tables, G_VARIANT_TYPE("a{s" TABLE_TYPE "}"));
	g_hash_table_iter_init(&iter, series->tables);
	while (g_hash_table_iter_next(&iter, &name, &table))
		g_variant_builder_add(&tables, "{s@" TABLE_TYPE "}", name, table);
	memory = g_variant_ref_sink(g_variant_new(MEMORY_TYPE, series->reset_time, &tables));
	cause = store(series, memory);
	if (cause)
		run_warn(
			run,
			"series may come and go, since they cannot be remembered in %s (%s); run as root",
			series->directory, g_strerror(cause));
}

static size_t key_count(const struct table *table)
{
	size_t count = 0;

	while (table_column(table, count)->is_key)
		count++;
	return count;
}

/* The first @count keys as one string's number. */
static void *identity(const struct cell *cells, size_t count)
{
	g_autoptr(GString) text = g_string_new(NULL);

	for (size_t i = 0; i < count; i++)
		g_string_append_printf(text, "%u ", cells[i].id);
	return GUINT_TO_POINTER(string_id(text->str));
}

/* A cgroup has all its kinds or none, or a ratio of them would be wrong. */
static void *name_of(const struct table *table, const struct cell *cells)
{
	return identity(cells, table->role == ROLE_CGROUPS ? 1 : key_count(table));
}

static bool is_overflow(const struct cell *cells)
{
	return !g_strcmp0(string_get(cells[0].id), OVERFLOW_NAME);
}

/*
 * Returns the readings of the rows that were there, by identity(). One that is gone comes back
 * without values, but for a cgroup's: that has been removed for good.
 */
static GHashTable *recall(GVariant *memory, struct table *table)
{
	GHashTable *readings =
		g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_variant_unref);
	g_autoptr(GHashTable) present = g_hash_table_new(NULL, NULL);
	size_t count = key_count(table);
	g_autofree struct cell *keys = g_new0(struct cell, count);

	for (size_t row = 0; row < table->rows->len; row++)
		g_hash_table_add(present, identity(table_row(table, row), count));
	for (size_t row = 0; memory && row < g_variant_n_children(memory); row++) {
		g_autofree const char **texts = NULL;
		GVariant *values;

		g_variant_get_child(memory, row, "(^a&ay@" ROW_TYPE ")", &texts, &values);
		for (size_t i = 0; i < MIN(count, g_strv_length((char **)texts)); i++)
			keys[i] = *texts[i] ? text_cell(texts[i] + 1) : NO_CELL;
		g_hash_table_insert(readings, identity(keys, count), values);
		if (g_hash_table_add(present, identity(keys, count)) && table->role != ROLE_CGROUPS)
			memcpy(table_add_row(table), keys, count * sizeof(*keys));
	}
	return readings;
}

static void choose_rows(struct table *table, GHashTable *readings, uint32_t top)
{
	g_autoptr(GHashTable) chosen = g_hash_table_new(NULL, NULL),
			      ranked = g_hash_table_new(NULL, NULL);
	size_t kept = 0;

	for (size_t row = 0; row < table->rows->len; row++) {
		const struct cell *cells = table_row(table, row);

		if (g_hash_table_contains(readings, identity(cells, key_count(table))))
			g_hash_table_add(chosen, name_of(table, cells));
	}
	for (size_t row = 0; row < table->rows->len; row++) {
		void *cells = table->rows->pdata[row], *name = name_of(table, cells);

		if (is_overflow(cells) ||
		    (g_hash_table_add(ranked, name) && g_hash_table_size(ranked) <= top &&
		     g_hash_table_size(chosen) < (size_t)top * SERIES_KEPT_FACTOR))
			g_hash_table_add(chosen, name);
		g_hash_table_add(ranked, name);
		if (!g_hash_table_contains(chosen, name))
			continue;
		table->rows->pdata[row] = table->rows->pdata[kept];
		table->rows->pdata[kept++] = cells;
	}
	table->left_out = g_hash_table_size(ranked) - g_hash_table_size(chosen);
	g_ptr_array_set_size(table->rows, (int)kept);
}

/* What is no longer measured, in a row that is still there, has no series. */
static struct reading advance(struct reading last, struct cell *cell, bool is_gone)
{
	double sum = cell->known ? cell->value : 0;

	if (last.shown < 0)
		return (struct reading){ sum, cell->known ? sum : NOT_MEASURED };
	if (!cell->known && !is_gone)
		return last;
	/* So that rounding cannot build up while nothing has fallen. */
	last.shown =
		last.shown == last.sum ? MAX(sum, last.sum) : last.shown + MAX(sum - last.sum, 0);
	*cell = number_cell(last.shown);
	return (struct reading){ sum, last.shown };
}

static void steady_row(const struct table *table, struct cell *cells, GVariant *before,
		       GVariantBuilder *memory)
{
	g_autoptr(GPtrArray) keys = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GArray) readings = g_array_new(FALSE, FALSE, sizeof(struct reading));
	bool is_gone = true;
	size_t count = 0;
	const struct reading *last =
		before ? g_variant_get_fixed_array(before, &count, sizeof(*last)) : NULL;

	for (size_t i = key_count(table); i < table->columns->len; i++)
		is_gone &= !cells[i].known;
	for (size_t i = 0; table->counters[i].column; i++) {
		struct reading next = advance(
			i < count ? last[i] : (struct reading){ 0, NOT_MEASURED },
			&cells[table_find_column(table, table->counters[i].column)], is_gone);

		g_array_append_val(readings, next);
	}
	/* A first byte tells an empty name from an unknown one. */
	for (size_t i = 0; i < key_count(table); i++)
		g_ptr_array_add(keys, cells[i].id ?
					      g_strconcat("=", string_get(cells[i].id), NULL) :
					      g_strdup(""));
	g_ptr_array_add(keys, NULL);
	g_variant_builder_add(memory, "(^aay@" ROW_TYPE ")", keys->pdata,
			      g_variant_new_fixed_array(G_VARIANT_TYPE("(dd)"), readings->data,
							readings->len, sizeof(*last)));
}

static void steady_table(struct series *series, struct table *table)
{
	char *name = g_strdup_printf("%s %d", table->view, table->role);
	g_autoptr(GHashTable) readings = recall(g_hash_table_lookup(series->tables, name), table);
	GVariantBuilder memory;

	if (series->top && table->role != ROLE_ROWS)
		choose_rows(table, readings, series->top);
	g_variant_builder_init(&memory, G_VARIANT_TYPE(TABLE_TYPE));
	for (size_t row = 0; row < table->rows->len; row++) {
		struct cell *cells = table->rows->pdata[row];

		steady_row(table, cells,
			   g_hash_table_lookup(readings, identity(cells, key_count(table))),
			   &memory);
	}
	g_hash_table_insert(series->tables, name,
			    g_variant_ref_sink(g_variant_builder_end(&memory)));
}

void series_steady(struct series *series, uint64_t reset_time, struct document *document)
{
	if (reset_time != series->reset_time)
		g_hash_table_remove_all(series->tables);
	series->reset_time = reset_time;
	for (size_t i = 0; i < document->tables->len; i++) {
		struct table *table = document->tables->pdata[i];

		if (table_has_counters(table))
			steady_table(series, table);
	}
	if (series->path)
		save(series, &document->run);
}
