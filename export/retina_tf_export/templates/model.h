/* A retina-tf model for TFLite Micro. See README.md. */
#ifndef RETINA_TF_MODEL_H
#define RETINA_TF_MODEL_H

#define RETINA_TF_SCALE $scale
#define RETINA_TF_TILE $tile
#define RETINA_TF_HALO $halo
#define RETINA_TF_ARENA_BYTES $arena_bytes
#define RETINA_TF_MODEL_BYTES $bytes

#ifdef __cplusplus
extern "C" {
#endif
extern const unsigned char retina_tf_model[RETINA_TF_MODEL_BYTES];
#ifdef __cplusplus
}
#endif

#endif
