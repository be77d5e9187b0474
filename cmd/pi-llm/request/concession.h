/* A server that refuses the shape of a request would refuse every later one too. So its words
 * teach us a quirk of the model, or cost some images, and the request goes again. */
#ifndef PI_LLM_CONCESSION_H
#define PI_LLM_CONCESSION_H

#include "models/model.h"
#include "request/payload.h"
#include "stream/failure.h"

/* Whether something was given up that may get the request through. */
bool concede(const struct failure *failure, struct model *model, struct payload *payload);
/* The same for the cap on the reply. The messages stay as they are. */
bool concede_cap(const struct failure *failure, struct model *model, const struct payload *payload);

#endif
