/* The packages that `pi install` has put on this machine. */
#ifndef PI_PI_PACKAGES_H
#define PI_PI_PACKAGES_H

#include "json/json.h"

/* Adds those of one settings.json, which lies in `folder`, to *packages, an object by name. A name
 * that is there already stays as it is. Each is {source, scope, root, manifest, filter}: `root` is
 * its folder, `manifest` the "pi" object of its package.json if it has one, and `filter` its entry
 * in the settings. Adds a string to *notices for each thing that can't be loaded. */
void pi_packages_add(json_t *packages, const json_t *settings, const char *folder,
		     const char *scope, json_t *notices);

#endif
