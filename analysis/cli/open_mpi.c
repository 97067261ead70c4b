#include "analysis/cli/open_mpi.h"

#include "analysis/util/visible.h"

#include <regex.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define ENV_LIST "mca_base_env_list"
#define HARVESTED "PMIX_MCA_pmdl_ompi_include_envars"
#define LAUNCHER "([^[:space:]'\"=;&|()`]*/)?(mpirun|mpiexec|orterun|oshrun)"

enum {
	SCRIPT_MAX_BYTES = 1 << 20
};

static void add_script(FILE *out, const char *path)
{
	struct stat status;
	FILE *file = !stat(path, &status) && S_ISREG(status.st_mode) && status.st_size <= SCRIPT_MAX_BYTES
			     ? fopen(path, "re")
			     : NULL;

	/* A program that is no text stops at once. */
	for (int c; file && (c = fgetc(file)) > 0;)
		fputc(c, out);
	if (file)
		fclose(file);
}

static void add_words(FILE *out, const char *text)
{
	SCOPED char *words = text_copy(text);
	char *rest = words;

	fprintf(out, " %s ", text);
	for (const char *word; (word = strsep(&rest, " \t\n;"));)
		add_script(out, word);
}

/* The commands, and the scripts that they name. */
static char *visible_text(const struct invocation *invocation)
{
	struct text_stream stream;
	FILE *out = text_stream_open(&stream);

	for (size_t i = 0; i < invocation->operand_count; i++)
		add_words(out, invocation->operands[i]);
	for (size_t i = 0; i < invocation->option_count; i++)
		if (!strcmp(invocation->options[i].name, "base") ||
		    !strcmp(invocation->options[i].name, "new"))
			add_words(out, invocation->options[i].value);
	return text_stream_close(&stream);
}

/* The first group of the pattern's first match, which may be empty; NULL if there is no match. */
static char *find(const char *text, const char *pattern)
{
	regmatch_t found[2];
	regex_t compiled;
	bool matches;

	if (regcomp(&compiled, pattern, REG_EXTENDED | REG_NEWLINE))
		on_out_of_memory();
	matches = !regexec(&compiled, text, 2, found, 0);
	regfree(&compiled);
	if (!matches)
		return NULL;
	return found[1].rm_so < 0
		       ? text_copy("")
		       : text_format("%.*s", (int)(found[1].rm_eo - found[1].rm_so), text + found[1].rm_so);
}

/* Empty if there is no Open MPI in `directory`, or else on the PATH. */
static char *parameters_of(const char *directory)
{
	SCOPED char *program = text_format("%sompi_info", directory);
	SCOPED char *word = shell_quoted(access(program, X_OK) || !directory[0] ? "ompi_info" : program);
	SCOPED char *command = text_format(
		"LD_PRELOAD= %s --parsable --param mca base --level 9 </dev/null 2>/dev/null", word);
	FILE *in = popen(command, "re"); /* NOLINT: the one word that is not ours is quoted. */
	struct text_stream stream;
	FILE *out = text_stream_open(&stream);

	for (int c; in && (c = fgetc(in)) != EOF;)
		fputc(c, out);
	if (in)
		pclose(in);
	return text_stream_close(&stream);
}

/* The user's own list comes last, so that a value in it wins. */
static char *list_of(const char *const *names, const char *delimiter, const char *own)
{
	struct text_stream stream;
	FILE *out = text_stream_open(&stream);

	for (; *names; names++)
		fprintf(out, "%s%s", *names, names[1] || own[0] ? delimiter : "");
	fputs(own, out);
	return text_stream_close(&stream);
}

static void set_list(const char *variable, const char *const *names, const char *delimiter, const char *own)
{
	SCOPED char *list = list_of(names, delimiter, own);

	setenv(variable, list, 1);
}

/*
 * Version 4 refuses to start with both -x and a list. So we extend the user's list if there is one. Otherwise
 * we use the list that --tune fills, which goes with -x. One that we can neither extend nor replace is left
 * alone.
 */
static void tell_version_4(const struct invocation *invocation, const char *const *names, const char *text,
			   const char *parameters)
{
	static char *given_list; /* a word of the command, for as long as that is used */
	SCOPED char *own = find(parameters, ":" ENV_LIST ":value:\"?([^\"]*)\"?$");
	SCOPED char *delimiter = find(parameters, ":" ENV_LIST "_delimiter:value:(.)$");
	SCOPED char *tuned = find(parameters, ":mca_base_envar_file_prefix:value:(.)")
				     ?: find(text, ENV_LIST "|mca_base_envar_file_prefix| --?tune ");

	if (!own || !delimiter || strstr(text, ENV_LIST "_delimiter"))
		return;
	for (size_t i = 1; i < invocation->operand_count && !given_list; i++)
		if (!strcmp(invocation->operands[i - 1], ENV_LIST))
			invocation->operands[i] = given_list =
				list_of(names, delimiter, invocation->operands[i]);
	if (own[0])
		set_list("OMPI_MCA_" ENV_LIST, names, delimiter, own);
	else if (!tuned)
		set_list("OMPI_MCA_" ENV_LIST "_internal", names, ";", "");
}

void open_mpi_forward(const struct invocation *invocation, const char *const *names)
{
	SCOPED char *text = visible_text(invocation);
	SCOPED char *directory = find(text, LAUNCHER);
	SCOPED char *parameters = directory ? parameters_of(directory) : NULL;

	if (!directory)
		return;
	set_list(HARVESTED, names, ",", getenv(HARVESTED) ?: "OMPI_*,OPAL_*");
	tell_version_4(invocation, names, text, parameters);
}
