/* Uses NVTX's payload extension in the way that its argument names, and prints what the calls return. */
#include <nvtx3/nvToolsExtCounters.h>
#include <nvtx3/nvToolsExtPayload.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <uchar.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define TYPE(name) NVTX_PAYLOAD_ENTRY_TYPE_##name
#define FLAG(name) NVTX_PAYLOAD_ENTRY_FLAG_##name
#define GIVES(name) NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_##name
#define FIELDS(...)                                           \
	.entries = (nvtxPayloadSchemaEntry_t[]){__VA_ARGS__}, \
	.numEntries = COUNT(((nvtxPayloadSchemaEntry_t[]){__VA_ARGS__}))
#define SCHEMA(...) define((nvtxPayloadSchemaAttr_t){__VA_ARGS__})
#define ONE(schema, value) &(nvtxPayloadData_t){schema, sizeof(value), &(value)}, 1
#define TEXT(text) &(nvtxPayloadData_t){TYPE(CSTRING), SIZE_MAX, text}, 1
#define STATIC_ID NVTX_PAYLOAD_SCHEMA_ID_STATIC_START

#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

static nvtxDomainHandle_t domain;

static uint64_t define(nvtxPayloadSchemaAttr_t schema)
{
	schema.type = schema.type ?: NVTX_PAYLOAD_SCHEMA_TYPE_STATIC;
	schema.fieldMask =
		GIVES(TYPE) | GIVES(ENTRIES) | GIVES(NUM_ENTRIES) | (schema.name ? GIVES(NAME) : 0) |
		(schema.payloadStaticSize ? GIVES(STATIC_SIZE) : 0) |
		(schema.packAlign ? GIVES(ALIGNMENT) : 0) | (schema.schemaId ? GIVES(SCHEMA_ID) : 0);
	return nvtxPayloadSchemaRegister(domain, &schema);
}

static nvtxEventAttributes_t named(const char *name, const nvtxPayloadData_t *payloads, int count)
{
	return (nvtxEventAttributes_t){.version = NVTX_VERSION,
				       .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE,
				       .payloadType = NVTX_PAYLOAD_TYPE_EXT,
				       .reserved0 = count,
				       .payload.ullValue = (uintptr_t)payloads,
				       .messageType = NVTX_MESSAGE_TYPE_ASCII,
				       .message.ascii = name};
}

static void mark(const char *name, const nvtxPayloadData_t *payloads, int count)
{
	nvtxEventAttributes_t event = named(name, payloads, count);

	nvtxDomainMarkEx(domain, &event);
}

/* Fixed ids, an enumeration, and payloads on core pushes and on the extension's pops, as NCCL has them. */
static void pairs(void)
{
	const nvtxPayloadEnum_t operations[] = {{"Sum", 0}, {"Max", 2}};
	struct {
		size_t bytes;
		int operation;
	} reduce = {4096, 2};
	int rank = -3;
	uint64_t of_rank = SCHEMA(FIELDS({0, TYPE(INT), "Rank"}));
	uint64_t of_reduce = SCHEMA(
		FIELDS({0, TYPE(SIZE), "Message size [bytes]"}, {0, STATIC_ID + 1, "Operation", .offset = 8}),
		.payloadStaticSize = sizeof(reduce), .schemaId = STATIC_ID);
	nvtxEventAttributes_t plain = named("core", NULL, 0);
	nvtxPayloadData_t payload = {STATIC_ID, sizeof(reduce), &reduce};
	nvtxEventAttributes_t laden = named("reduce", &payload, 1);

	nvtxPayloadEnumRegister(domain, &(nvtxPayloadEnumAttr_t){.fieldMask = 0x3c,
								 .entries = operations,
								 .numEntries = 2,
								 .sizeOfEnum = sizeof(int),
								 .schemaId = STATIC_ID + 1});
	printf("%d %d", of_reduce == STATIC_ID, nvtxDomainIsEnabled(domain));
	printf(" %d", nvtxDomainRangePushEx(domain, &plain));
	printf(" %d", nvtxRangePushPayload(domain, TEXT("extension")));
	printf(" %d", nvtxDomainRangePushEx(domain, &laden));
	printf(" %d", nvtxRangePopPayload(domain, NULL, 0));
	printf(" %d", nvtxDomainRangePop(domain));
	printf(" %d", nvtxRangePopPayload(domain, ONE(of_rank, rank)));
	nvtxRangeEndPayload(domain, nvtxDomainRangeStartEx(domain, &plain), ONE(of_rank, rank));
	nvtxDomainRangeEnd(domain, nvtxRangeStartPayload(domain, TEXT("extension")));
	/* In another domain the fixed id means nothing, and the stack is another. */
	nvtxRangePushA("default");
	printf(" %d", nvtxRangePopPayload(domain, NULL, 0));
	printf(" %d", nvtxRangePopPayload(NULL, &payload, 1));
}

static void values(void)
{
	struct {
		int8_t a;
		double b;
		uint16_t c, half, brain;
		float d;
		void *e;
		uint32_t category, color;
		long hidden;
	} numbers = {-1, 2.5, 65535, 0xc100, 0x3fc0, 0.5F, (void *)0x10, 7, 0xff00ff00, 1};
	struct {
		char fixed[3];
		const char *pointer;
		nvtxStringHandle_t handle;
		char16_t wide[4];
		char32_t wider[2];
	} texts = {
		{'a', 'b', 'c'}, "named by a field", nvtxDomainRegisterStringA(domain, "kept"), u"é😀", U"€"};
	struct {
		uint8_t count;
		int32_t items[2];
		char text[3];
		uint8_t last;
	} dynamic = {2, {5, -6}, "hi", 9};
	struct __attribute__((packed)) {
		char first;
		uint64_t second;
	} packed = {1, 2};
	struct {
		char first;
		struct {
			char x;
			int y;
		} points[2];
	} nested = {1, {{2, 3}, {4, 5}}};
	uint64_t point = SCHEMA(FIELDS({0, TYPE(INT8), "x"}, {0, TYPE(INT), "y"}));
	uint64_t twenty = SCHEMA(
		FIELDS({FLAG(ARRAY_FIXED_SIZE), TYPE(BYTE), "many", NULL, 20}, {0, TYPE(BYTE), "next"}));
	uint8_t bytes[21] = {[20] = 1};

	nvtxDomainNameCategoryA(domain, 7, "io");
	nvtxMarkPayload(domain, ONE(SCHEMA(FIELDS({0, TYPE(INT8), "a"}, {0, TYPE(DOUBLE), "b"},
						  {0, TYPE(USHORT), "c"}, {0, TYPE(FLOAT16), "half"},
						  {0, TYPE(BF16), "brain"}, {0, TYPE(FLOAT), "d"},
						  {0, TYPE(ADDRESS), "e"}, {0, TYPE(CATEGORY)},
						  {0, TYPE(COLOR_ARGB)}, {FLAG(HIDE), TYPE(LONG), "hidden"}),
					   .name = "numbers"),
				    numbers));
	nvtxMarkPayload(domain, ONE(SCHEMA(FIELDS({0, TYPE(CSTRING), "fixed", NULL, 3},
						  {FLAG(EVENT_MESSAGE), TYPE(CSTRING)},
						  {0, TYPE(NVTX_REGISTERED_STRING_HANDLE), "handle"},
						  {0, TYPE(CSTRING_UTF16), "wide", NULL, 4},
						  {0, TYPE(CSTRING_UTF32), "wider", NULL, 2})),
				    texts));
	mark("dynamic",
	     ONE(SCHEMA(FIELDS({0, TYPE(UINT8), "count"}, {FLAG(ARRAY_LENGTH_INDEX), TYPE(INT32), "items"},
			       {FLAG(ARRAY_ZERO_TERMINATED), TYPE(CSTRING), "text"},
			       {0, TYPE(UINT8), "last"}),
			.type = NVTX_PAYLOAD_SCHEMA_TYPE_DYNAMIC),
		 dynamic));
	mark("packed", ONE(SCHEMA(FIELDS({0, TYPE(CHAR)}, {0, TYPE(UINT64)}), .packAlign = 1), packed));
	mark("nested",
	     ONE(SCHEMA(FIELDS({0, TYPE(CHAR), "first"}, {FLAG(ARRAY_FIXED_SIZE), point, "points", NULL, 2})),
		 nested));
	mark("long", ONE(twenty, bytes));
	mark("several",
	     (nvtxPayloadData_t[]){{TYPE(DOUBLE), 8, &numbers.b},
				   {NVTX_TYPE_PAYLOAD_SCHEMA_RAW, 3, "raw"},
				   {point, SIZE_MAX, nested.points}},
	     3);
}

/* Each mark has something wrong with it. */
static void malformed(void)
{
	char *page = mmap(NULL, 2 << 16, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char *forbidden = page + (1 << 16);
	const nvtxPayloadSchemaEntry_t fields[] = {
		{0, TYPE(INT), forbidden, NULL, 0, UINT64_MAX - 1},
		{0, TYPE(INT), "past", NULL, 0, 1ULL << 46},
		{0, TYPE(CSTRING), "wild"},
		{0, TYPE(NVTX_REGISTERED_STRING_HANDLE), "wild"},
		{0, 12345, "unknown"},
		{FLAG(POINTER) | FLAG(DEEP_COPY), TYPE(INT), "wild"},
		{FLAG(ARRAY_LENGTH_INDEX), TYPE(INT), "own", NULL, 0},
		{FLAG(ARRAY_LENGTH_INDEX), TYPE(INT), "none", NULL, UINT64_MAX},
		{0, STATIC_ID, "itself"},
		{FLAG(ARRAY_FIXED_SIZE) | FLAG(HIDE), STATIC_ID, "endless", NULL, UINT64_MAX - 1}};
	uint64_t pair = SCHEMA(FIELDS({0, TYPE(INT), "a"}, {0, TYPE(INT), "b"}));

	mprotect(forbidden, 1 << 16, PROT_NONE);
	memset(page, 'x', 1 << 16);
	printf("%d", nvtxPayloadSchemaRegister(domain, NULL) || nvtxPayloadEnumRegister(domain, NULL) ||
			     SCHEMA(.numEntries = 3) ||
			     SCHEMA(.entries = (void *)(forbidden - 64), .numEntries = SIZE_MAX));
	for (size_t i = 0; i < COUNT(fields); i++)
		mark("field",
		     &(nvtxPayloadData_t){
			     SCHEMA(.entries = &fields[i], .numEntries = 1, .schemaId = STATIC_ID), SIZE_MAX,
			     &forbidden},
		     1);
	mark("array", NULL, 1);
	mark("array", (void *)forbidden, INT32_MAX);
	mark("bytes", &(nvtxPayloadData_t){pair, 8, NULL}, 1);
	mark("bytes", &(nvtxPayloadData_t){pair, 8, forbidden}, 1);
	mark("schema", &(nvtxPayloadData_t){STATIC_ID + 9, 8, page}, 1);
	mark("text", TEXT(forbidden - 10));
	mark("short", &(nvtxPayloadData_t){pair, 7, (int[]){1, 2}}, 1);
}

static void others(void)
{
	uint64_t counter = nvtxCounterRegister(
		domain, &(nvtxCounterAttr_t){.structSize = sizeof(nvtxCounterAttr_t), .name = "c"});

	nvtxCounterSampleInt64(domain, counter, 1);
	nvtxEventSubmit(domain, TEXT("deferred"));
	printf("%d %d", (int)counter,
	       (int)nvtxScopeRegister(domain, &(nvtxScopeAttr_t){sizeof(nvtxScopeAttr_t), "a"}));
	mark("alone", NULL, 0);
}

int main(int argc, char **argv)
{
	const char *way = argv[argc - 1];

	domain = nvtxDomainCreateA("comms");
	(!strcmp(way, "pairs")       ? pairs
	 : !strcmp(way, "values")    ? values
	 : !strcmp(way, "malformed") ? malformed
				     : others)();
	return 0;
}
