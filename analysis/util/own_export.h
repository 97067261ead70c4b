/* The words by which our exports say what a format has no place for, and which an importer reads back. */
#pragma once

/* The argument that gives an event's NVTX domain, where a format has no column for it. */
#define DOMAIN_ARG "nvtx_domain"

/* The category of a link, where a format has it among the events. Its name is its type. */
#define LINK_CATEGORY "link"

/* In Trace Event JSON, the name of the metadata that tells of a gap. */
#define GAP_METADATA "libtrace_gap"
