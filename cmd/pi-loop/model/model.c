#include "model/model.h"

#include "agent/resolve.h"
#include "message/usage.h"

void model_start(struct model *model, struct stage_host *host)
{
	stage_init(&model->stage, host, "llm stage", settings_text(model->settings, SET_LLM_CMD));
	if (!model->stage.name) {
		stage_init_toolkit(&model->stage, host, "llm stage", "pi-llm", true);
		settings_add_flags(model->settings, SETTING_PROVIDER, &model->stage.argv);
		model->can_describe = true;
	}
	stage_warm_up(&model->stage);
}

/* Steals choice, which is {model, thinkingLevel}, each optional. */
static json_t *describe_new(struct model *model, json_t *choice, struct buf *error)
{
	model->stage.trust_reply = true; /* pi-llm exits with 1 after an error record */
	json_object_set_new(choice, "type", json_string("describe"));
	json_t *reply = stage_ask_new(&model->stage, choice, error);

	if (!reply || json_member_is(reply, "type", "model"))
		return reply;
	setting_find(json_get_string(reply, "option", "model"), &model->setting_at_fault);
	buf_add_text(error, json_get_string(json_object_get(reply, "error"), "errorMessage",
					    "the llm stage cannot describe the model"));
	json_decref(reply);
	return NULL;
}

static json_t *choice_of(const char *name, const char *thinking)
{
	return json_pack("{s:o*, s:s*}", "model", name ? json_text(span_of(name)) : NULL,
			 "thinkingLevel", thinking);
}

static void take_window(struct model *model, int64_t window)
{
	int64_t given = settings_integer(model->settings, SET_CONTEXT_WINDOW);

	/* That flag is about the first model. */
	model->window = given && !(model->fallbacks_taken && window) ? given : window;
}

static void take_rates(struct model *model, json_t *rates)
{
	json_decref(model->rates);
	model->rates = json_is_object(rates) ? json_incref(rates) : NULL;
}

static bool is_unpriced(const json_t *described)
{
	return json_is_false(json_object_get(described, "priced"));
}

static void take_description(struct model *model, const json_t *described)
{
	take_rates(model, is_unpriced(described) ? NULL : json_object_get(described, "cost"));
	take_window(model, json_get_integer(described, "contextWindow", 0));
	json_decref(model->identity);
	model->identity = json_pack(
		"{s:s, s:s, s:s}", "api", json_get_string(described, "api", ""), "provider",
		json_get_string(described, "provider", ""), "model",
		json_get_string(described, "id", json_get_string(described, "model", "")));
}

/* With nothing chosen, a session stays with the model that it last used, if that can be had. */
static json_t *describe_first_usable(struct model *model, struct model_choice wanted,
				     struct buf *error)
{
	if (!wanted.is_from_session)
		return describe_new(model, choice_of(wanted.name, wanted.thinking), error);

	struct buf why_not = { 0 };
	json_t *described = describe_new(model, choice_of(wanted.name, wanted.thinking), &why_not);
	if (!described &&
	    (described = describe_new(model, choice_of(NULL, wanted.thinking), error)))
		complain("going on with %s, as this session's model, %s, cannot be used: %s",
			 json_get_string(described, "model", ""), wanted.name, why_not.data);
	buf_release(&why_not);
	return described;
}

static void note_if_unpriced(struct model *model, const json_t *described)
{
	if (is_unpriced(described) && !model->unpriced.len)
		buf_add_text(&model->unpriced, json_get_string(described, "model", "the model"));
}

/* A fallback that cannot be used should not be found out when it is needed. */
static bool check_fallbacks(struct model *model, struct buf *error)
{
	for (size_t i = 0; i < settings_count(model->settings, SET_FALLBACK_MODEL); i++) {
		const char *name = settings_text_at(model->settings, SET_FALLBACK_MODEL, i);
		size_t start = error->len;

		buf_printf(error, "--fallback-model %s: ", name);
		json_t *described = describe_new(model, choice_of(name, NULL), error);
		if (!described && model->setting_at_fault == SET_MODEL)
			model->setting_at_fault = SET_FALLBACK_MODEL;
		if (!described)
			return false;
		buf_set_len(error, start);
		note_if_unpriced(model, described);
		json_decref(described);
	}
	return true;
}

static struct model_choice wanted_model(const struct model *model)
{
	struct model_choice wanted = resolve_model(model->settings, model->session);

	if (model->fallbacks_taken) {
		wanted.name = settings_text_at(model->settings, SET_FALLBACK_MODEL,
					       model->fallbacks_taken - 1);
		wanted.is_from_session = false;
	}
	return wanted;
}

/* Returns a new {model, thinkingLevel} for the requests, or NULL. A replacement stage gets the name
 * as it was typed, since it may choose a model of its own. What it has told us holds until that
 * name changes. */
static json_t *choose(struct model *model, struct buf *error)
{
	const struct model_choice wanted = wanted_model(model);
	bool is_replaced = settings_count(model->settings, SET_LLM_CMD);
	json_t *choice = choice_of(wanted.name, wanted.thinking);

	if (is_replaced && model->preamble &&
	    !strcmp(wanted.name ? wanted.name : "", model_name(model)))
		return choice;
	json_t *described = model->can_describe ? describe_first_usable(model, wanted, error)
						: json_incref(choice);

	if (described)
		take_description(model, described);
	note_if_unpriced(model, described);
	json_t *chosen = json_incref(described && is_replaced ? choice : described);
	json_decref(described);
	json_decref(choice);
	return chosen;
}

bool model_configure_new(struct model *model, struct span system_prompt, json_t *tools,
			 struct buf *error)
{
	buf_clear(&model->unpriced);
	bool is_first = !model->preamble && model->can_describe;
	json_t *choice = !is_first || check_fallbacks(model, error) ? choose(model, error) : NULL;

	if (!choice) {
		json_decref(tools);
		return false;
	}
	json_t *preamble =
		json_pack("{s:O?, s:O*, s:o, s:o}", "model", json_object_get(choice, "model"),
			  "thinkingLevel", json_object_get(choice, "thinkingLevel"), "systemPrompt",
			  json_text(system_prompt), "tools", tools);
	/* The stage keeps its messages only while the rest of the request stays the same. */
	json_object_set(preamble, "sessionId", json_object_get(model->preamble, "sessionId"));
	if (!json_equal(preamble, model->preamble))
		buf_clear(&model->opening);
	json_decref(model->preamble);
	model->preamble = preamble;
	json_decref(choice);
	return true;
}

const char *model_name(const struct model *model)
{
	return json_get_string(model->preamble, "model", "");
}

int64_t model_context_tokens(const struct model *model)
{
	return session_context_tokens(model->session,
				      (int64_t)model->opening.len / BYTES_PER_TOKEN);
}

bool model_has_fallback(const struct model *model)
{
	return model->fallbacks_taken < settings_count(model->settings, SET_FALLBACK_MODEL);
}

bool model_fall_back(struct model *model)
{
	struct buf error = { 0 };
	bool is_usable = false;

	while (!is_usable && model_has_fallback(model)) {
		model->fallbacks_taken++;
		is_usable = model_configure_new(
			model, json_span(json_object_get(model->preamble, "systemPrompt")),
			json_incref(json_object_get(model->preamble, "tools")), &error);
		if (!is_usable)
			complain("a fallback model cannot be used: %s", buf_text(&error));
		buf_release(&error);
	}
	return is_usable;
}

void model_open_request(struct model *model, struct buf *request)
{
	const struct job *job = model->stage.job;
	bool keeper_lives = job && job_takes_input(job) && job->pid == model->keeper;

	if (!keeper_lives || !model->opening.len ||
	    model->kept_revision != model->session->revision)
		kept_release(&model->kept);
	model->keeper = 0;
	model->kept_revision = model->session->revision;
	if (!model->opening.len) {
		json_object_set(model->preamble, "sessionId",
				json_object_get(model->session->header, "id"));
		json_add(&model->opening, model->preamble);
		model->opening.data[model->opening.len - 1] = ',';
	}
	buf_add(request, buf_span(&model->opening));
}

void model_take_facts(struct model *model, const json_t *last_line, pid_t process)
{
	model->keeper = json_get_flag(last_line, "canKeep") ? process : 0;
	model->can_describe |= json_get_flag(last_line, "canDescribe");
	take_window(model, json_get_integer(last_line, "contextWindow", model->window));
	if (json_object_get(last_line, "rates"))
		take_rates(model, json_object_get(last_line, "rates"));
}

json_t *model_state(const struct model *model)
{
	return json_pack("{s:O?, s:s, s:s}", "model", json_object_get(model->preamble, "model"),
			 "thinkingLevel", json_get_string(model->preamble, "thinkingLevel", "off"),
			 "systemPrompt", json_get_string(model->preamble, "systemPrompt", ""));
}

void model_release(struct model *model)
{
	json_decref(model->identity);
	json_decref(model->preamble);
	json_decref(model->rates);
	buf_release(&model->opening);
	buf_release(&model->unpriced);
	kept_release(&model->kept);
	*model = (struct model){ .settings = model->settings, .session = model->session };
}
