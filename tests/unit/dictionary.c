#include "analysis/util/dictionary.h"

#include "suite.h"

START_TEST(values_keep_their_place_and_order)
{
	struct dictionary dictionary = {.value_size = sizeof(size_t)};

	for (size_t key = 0; key < 3000; key++) {
		ck_assert_ptr_null(dictionary_find(&dictionary, &key, sizeof(key)));
		*(size_t *)dictionary_get(&dictionary, &key, sizeof(key)) += key;
	}
	for (size_t key = 0; key < 3000; key++) {
		ck_assert_ptr_eq(dictionary_get(&dictionary, &key, sizeof(key)), dictionary.values[key]);
		ck_assert_uint_eq(*(size_t *)dictionary.values[key], key);
	}
	dictionary_free(&dictionary);
}

START_TEST(keys_are_bytes)
{
	struct dictionary dictionary = {.value_size = 1};

	for (size_t size = 0; size <= 3; size++)
		dictionary_get(&dictionary, "a\0b", size);
	ck_assert_uint_eq(dictionary.count, 4);
	ck_assert_mem_eq(dictionary_key(&dictionary, dictionary.values[3], NULL), "a\0b", 4);
	dictionary_free(&dictionary);
}

RUN_SUITE("dictionary", values_keep_their_place_and_order, keys_are_bytes)
