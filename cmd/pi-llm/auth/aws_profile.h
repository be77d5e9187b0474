/* AWS's variables, and the chosen profile in its two files. */
#ifndef PI_LLM_AWS_PROFILE_H
#define PI_LLM_AWS_PROFILE_H

#include "json/json.h"

/* NULL if unset or empty. */
const char *aws_variable(const char *name);
/* A new object of the profile's settings, which is empty if there are none. */
json_t *aws_profile(void);
/* Where the model is to be asked. The caller frees it. */
char *aws_region(const char *model_id);
/* Appends the URL of Bedrock there, or the endpoint that the variables or the profile name. */
void aws_add_endpoint(struct buf *url, const char *model_id);
/* What starts the id of an inference profile that the region serves, such as "eu". */
const char *aws_geography(const char *region);

#endif
