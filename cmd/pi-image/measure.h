/* An image's size and orientation, from its header alone. */
#ifndef PI_IMAGE_MEASURE_H
#define PI_IMAGE_MEASURE_H

#include "base/buf.h"

struct size {
	int width, height;
};

/* Of a file that image_type() knows. False if it is damaged or cut short. */
bool measure(struct span file, struct size *size);
/* How a JPEG must be turned to stand upright, by its Exif number; 1 is not at all. */
int measure_orientation(struct span file);

#endif
