#include <stdalign.h>

#include "model.h"

alignas(16) const unsigned char retina_tf_model[RETINA_TF_MODEL_BYTES] = {
$numbers
};
