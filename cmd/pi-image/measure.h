/* An image's size, from its header alone. */
#ifndef PI_IMAGE_MEASURE_H
#define PI_IMAGE_MEASURE_H

#include "base/buf.h"

struct size {
	int width, height;
};

/* Of a file that image_type() knows. False if it is damaged or cut short. */
bool measure(struct span file, struct size *size);

#endif
