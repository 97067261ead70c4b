/* Copies and measures a short name, or compares it, in one step, with two vector loads. */
#pragma once

#include "format/args.h"

#ifdef __x86_64__
#include <emmintrin.h>
#else
#include <arm_neon.h>
#endif

enum {
	SHORT_NAME_BYTES = 32,
	SMALLEST_PAGE_BYTES = 4096
};

/* The loads may pass the end of the name, so they must not pass the end of its page. */
static ALWAYS_INLINE bool short_name_readable(const char *name)
{
#ifdef LIBTRACE_SANITIZED
	return !name && name;
#else
	return name && (uintptr_t)name % SMALLEST_PAGE_BYTES <= SMALLEST_PAGE_BYTES - SHORT_NAME_BYTES;
#endif
}

#ifndef __x86_64__
/* Narrows the outcome of a comparison to four bits for each byte. */
static ALWAYS_INLINE uint64_t short_name_mask(uint8x16_t outcome)
{
	return vget_lane_u64(vreinterpret_u64_u8(vshrn_n_u16(vreinterpretq_u16_u8(outcome), 4)), 0);
}
#endif

/* Stores SHORT_NAME_BYTES at `out`. False if the name goes on beyond them. */
static ALWAYS_INLINE bool short_name_copy(uint8_t *out, const char *name, size_t *size)
{
#ifdef __x86_64__
	__m128i low = _mm_loadu_si128((const __m128i *)name);
	__m128i high = _mm_loadu_si128((const __m128i *)name + 1);
	uint32_t ends = (uint32_t)_mm_movemask_epi8(_mm_cmpeq_epi8(low, _mm_setzero_si128())) |
			(uint32_t)_mm_movemask_epi8(_mm_cmpeq_epi8(high, _mm_setzero_si128())) << 16;

	_mm_storeu_si128((__m128i *)out, low);
	_mm_storeu_si128((__m128i *)out + 1, high);
	if (!ends)
		return false;
	*size = (unsigned)__builtin_ctz(ends);
#else
	uint8x16_t low = vld1q_u8((const uint8_t *)name);
	uint8x16_t high = vld1q_u8((const uint8_t *)name + 16);
	uint64_t low_ends = short_name_mask(vceqzq_u8(low));
	uint64_t high_ends = short_name_mask(vceqzq_u8(high));

	vst1q_u8(out, low);
	vst1q_u8(out + 16, high);
	if (!(low_ends | high_ends))
		return false;
	*size = low_ends ? (unsigned)__builtin_ctzll(low_ends) / 4
			 : 16 + (unsigned)__builtin_ctzll(high_ends) / 4;
#endif
	return true;
}

/* How many bytes, up to SHORT_NAME_BYTES, agree with a copy before the first that does not. */
static ALWAYS_INLINE size_t short_name_agreement(const uint8_t *copy, const char *name)
{
#ifdef __x86_64__
	const __m128i *one = (const __m128i *)copy;
	const __m128i *other = (const __m128i *)name;
	uint32_t low =
		(uint32_t)_mm_movemask_epi8(_mm_cmpeq_epi8(_mm_loadu_si128(one), _mm_loadu_si128(other)));
	uint32_t high = (uint32_t)_mm_movemask_epi8(
		_mm_cmpeq_epi8(_mm_loadu_si128(one + 1), _mm_loadu_si128(other + 1)));

	return (unsigned)__builtin_ctzll(~(uint64_t)(low | high << 16));
#else
	uint64_t low = ~short_name_mask(vceqq_u8(vld1q_u8(copy), vld1q_u8((const uint8_t *)name)));
	uint64_t high = ~short_name_mask(vceqq_u8(vld1q_u8(copy + 16), vld1q_u8((const uint8_t *)name + 16)));

	return low    ? (unsigned)__builtin_ctzll(low) / 4
	       : high ? 16 + (unsigned)__builtin_ctzll(high) / 4
		      : SHORT_NAME_BYTES;
#endif
}
