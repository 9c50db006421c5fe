// SPDX-License-Identifier: GPL-2.0
#include <unistd.h>

#include "checks.h"
#include "property.h"
#include "source/order.h"

#define CPUS 4

static void note(void *context, const struct samptrace_header *record)
{
	const uint8_t *bytes = (const void *)record;

	for (size_t i = sizeof(*record); i < record->size; i++)
		assert_int_equal(bytes[i], (uint8_t)record->sequence);
	g_array_append_vals(context, record, 1);
}

static void append_record(GByteArray *chunk, uint16_t cpu, uint32_t sequence, uint64_t time)
{
	struct samptrace_header header = { .size = sizeof(header) + sequence % 5 * 8,
					   .cpu = cpu,
					   .sequence = sequence,
					   .time = time };

	g_byte_array_append(chunk, (const void *)&header, sizeof(header));
	for (size_t i = sizeof(header); i < header.size; i++)
		g_byte_array_append(chunk, &(uint8_t){ sequence }, 1);
}

static void merge(struct merger *merger, GArray *seen, struct batch *batch, uint64_t complete_until)
{
	batch->complete_until = complete_until;
	merger_order(merger, batch);
	batch_deliver(batch, note, seen);
	batch_free(batch);
	if (complete_until == UINT64_MAX)
		merger_clear(merger);
}

#define RECORD(seen, i) g_array_index(seen, struct samptrace_header, i)

static void holds_records_until_their_time_is_complete(void **state)
{
	g_autoptr(GArray) seen = g_array_new(FALSE, FALSE, sizeof(struct samptrace_header));
	struct merger merger = { 0 };
	struct batch *batch = batch_new();
	GByteArray *chunk = g_byte_array_new();

	for (uint32_t i = 0; i < 4; i++)
		append_record(chunk, 0, i, 10 * i);
	g_ptr_array_add(batch->chunks, chunk);
	g_ptr_array_add(batch->chunks, g_byte_array_new());
	merge(&merger, seen, batch, 10);
	assert_int_equal(seen->len, 2);
	/* A round that could not empty a buffer vouches for less than the one before it. */
	merge(&merger, seen, batch_new(), 0);
	merge(&merger, seen, batch_new(), 19);
	assert_int_equal(seen->len, 2);
	merge(&merger, seen, batch_new(), 20);
	assert_int_equal(seen->len, 3);
	merger_clear(&merger);
	assert_int_equal(seen->len, 3);
}

/* A record is stamped up to @delay before it is written, and others can overtake it meanwhile. */
static void merge_random_rounds(uint32_t delay)
{
	g_autoptr(GArray) seen = g_array_new(FALSE, FALSE, sizeof(struct samptrace_header));
	g_autoptr(GRand) random = seeded_random();
	struct merger merger = { 0 };
	uint32_t written = 0;
	g_autofree bool *found = NULL;

	for (uint64_t start = 100; start < 10000; start += 50) {
		struct batch *batch = batch_new();

		for (uint16_t cpu = 0; cpu < CPUS; cpu++) {
			GByteArray *chunk = g_byte_array_new();

			for (uint64_t now = start;
			     (now += g_rand_int_range(random, 0, 2 + 30 * cpu)) < start + 50;)
				append_record(chunk, cpu, written++,
					      now - g_rand_int_range(random, 0, delay + 1));
			g_ptr_array_add(batch->chunks, chunk);
		}
		merge(&merger, seen, batch, start - 20);
	}
	merge(&merger, seen, batch_new(), UINT64_MAX);
	assert_true(g_queue_is_empty(&merger.chunks));

	assert_int_equal(seen->len, written);
	found = g_new0(bool, written);
	for (size_t i = 0; i < seen->len; i++) {
		assert_false(found[RECORD(seen, i).sequence]);
		found[RECORD(seen, i).sequence] = true;
		assert_true(!i || RECORD(seen, i - 1).time <= RECORD(seen, i).time);
		if (i && RECORD(seen, i - 1).time == RECORD(seen, i).time)
			assert_true(RECORD(seen, i - 1).sequence < RECORD(seen, i).sequence);
	}
}

static void gives_each_record_once_and_in_order(void **state)
{
	merge_random_rounds(0);
}

static void orders_records_that_were_overtaken_on_their_cpu(void **state)
{
	merge_random_rounds(15);
}

/* Pipes stand for the files. @inputs gets the end of each that is written. */
static struct relay relay_of_pipes(int *inputs)
{
	struct relay relay = { g_strdup("pipes"), g_new(struct relay_cpu, CPUS), CPUS,
			       g_malloc(8 << 20) };
	int ends[2];

	for (size_t cpu = 0; cpu < CPUS; cpu++) {
		assert_int_equal(pipe(ends), 0);
		relay.cpus[cpu] = (struct relay_cpu){ ends[0], g_byte_array_new() };
		inputs[cpu] = ends[1];
	}
	return relay;
}

/* Each pipe is closed once it has had all of its bytes, and then reads as empty. */
static bool feed(GRand *random, int *inputs, GByteArray **bytes)
{
	bool any = false;

	for (size_t cpu = 0; cpu < CPUS; cpu++) {
		size_t size = 1 + random_bits(random, random_below(random, 9));

		size = MIN(size, bytes[cpu]->len);
		if (size) {
			assert_int_equal(write(inputs[cpu], bytes[cpu]->data, size), size);
			g_byte_array_remove_range(bytes[cpu], 0, size);
			any = true;
		} else if (inputs[cpu] >= 0) {
			close(inputs[cpu]);
			inputs[cpu] = -1;
		}
	}
	return any;
}

/* Frees @bytes. Returns the headers that came through, in the order of their times. */
static GArray *read_in_parts(GRand *random, GByteArray **bytes, GError **error)
{
	GArray *seen = g_array_new(FALSE, FALSE, sizeof(struct samptrace_header));
	struct merger merger = { 0 };
	int inputs[CPUS];
	struct relay relay = relay_of_pipes(inputs);

	while (!*error && feed(random, inputs, bytes)) {
		struct batch *batch = batch_new();

		relay_read(&relay, batch, error);
		merge(&merger, seen, batch, 0);
	}
	merge(&merger, seen, batch_new(), UINT64_MAX);
	for (size_t cpu = 0; cpu < CPUS; cpu++) {
		close(inputs[cpu]);
		g_byte_array_unref(bytes[cpu]);
	}
	relay_close(&relay);
	return seen;
}

static void reads_records_however_they_are_split(void **state)
{
	g_autoptr(GRand) random = seeded_random();

	for (uint32_t count = 0; count < 100; count++) {
		GByteArray *bytes[CPUS];
		g_autoptr(GArray) seen = NULL;
		GError *error = NULL;

		for (size_t cpu = 0; cpu < CPUS; cpu++)
			bytes[cpu] = g_byte_array_new();
		for (uint32_t i = 0; i < count; i++)
			append_record(random_item(random, bytes), 0, i, 1 + i);
		seen = read_in_parts(random, bytes, &error);
		assert_null(error);
		assert_int_equal(seen->len, count);
		for (size_t i = 0; i < count; i++)
			assert_int_equal(RECORD(seen, i).sequence, i);
	}
}

/* Waiting for the rest of such a record would lose all that follows, without a word. */
static void refuses_a_record_of_an_impossible_size(void **state)
{
	static const uint32_t sizes[] = { 0, 8, 16, 23, 25, 28, 1 << 20, UINT32_MAX - 7 };
	g_autoptr(GRand) random = seeded_random();

	for (EACH(size, sizes)) {
		uint32_t good = random_below(random, 20);
		g_autoptr(GError) error = NULL;
		g_autoptr(GArray) seen = NULL;
		GByteArray *bytes[CPUS];

		for (size_t cpu = 0; cpu < CPUS; cpu++)
			bytes[cpu] = g_byte_array_new();
		for (uint32_t i = 0; i < 30; i++) {
			size_t start = bytes[2]->len;

			append_record(bytes[2], 2, i, 1 + i);
			if (i == good)
				memcpy(bytes[2]->data + start, size, sizeof(*size));
		}
		seen = read_in_parts(random, bytes, &error);
		assert_non_null(error);
		assert_contains(error->message, "pipes/cpu2 gave a record of an impossible size; ");
		assert_int_equal(seen->len, good);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(holds_records_until_their_time_is_complete),
		cmocka_unit_test(gives_each_record_once_and_in_order),
		cmocka_unit_test(orders_records_that_were_overtaken_on_their_cpu),
		cmocka_unit_test(reads_records_however_they_are_split),
		cmocka_unit_test(refuses_a_record_of_an_impossible_size),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
