/* Upscales a frame of any size with the model in this folder, one tile at a time.
 * Made by retina-tf. C99 or C++; it allocates nothing, keeps no state and calls no library. */
#ifndef RETINA_TF_TILER_H
#define RETINA_TF_TILER_H

#include <stddef.h>
#include <stdint.h>

#define RETINA_TF_SCALE $scale
#define RETINA_TF_TILE $tile
#define RETINA_TF_HALO $halo
#define RETINA_TF_ALIGNMENT $alignment
#define RETINA_TF_INSET $is_inset /* whether the model gives its whole window, and not the tile alone */
#define RETINA_TF_CHANNELS $channels
#define RETINA_TF_INPUT_SIDE $side
#define RETINA_TF_OUTPUT_SIDE $output_side
#define RETINA_TF_INPUT_SAMPLES ((size_t)$side * $side * $channels)
#define RETINA_TF_OUTPUT_SAMPLES ((size_t)$output_side * $output_side * $channels)
#define RETINA_TF_IS_FLOAT $is_float
#define RETINA_TF_BLACK ($black)
#define RETINA_TF_LONGEST_SIDE 65536
#define RETINA_TF_BAD_FRAME (-1)

typedef $c_type retina_tf_sample;

/* `input` and `output` are the model's tensors. They may be the interpreter's own, and overlap.
 * `run` turns the one into the other, and returns 0 if it could. */
typedef struct {
    retina_tf_sample *input;
    const retina_tf_sample *output;
    int (*run)(void *context);
    void *context;
} retina_tf_network;

/* 8-bit grey (1 channel) or interleaved RGB (3). `stride` is the bytes from one row to the next. */
typedef struct {
    const uint8_t *pixels;
    int32_t width, height, channels;
    size_t stride;
} retina_tf_frame;

/* A tile along one axis: where its window starts, and the pixels from `first` to before `end`. */
typedef struct {
    int32_t start, first, end;
} retina_tf_span;

static inline int32_t retina_tf_clamp(int32_t place, int32_t length) {
    return place < 0 ? 0 : place < length ? place : length - 1;
}

static inline retina_tf_span retina_tf_span_from(int32_t first, int32_t length) {
    retina_tf_span span = {first - RETINA_TF_HALO, first, length};
#if RETINA_TF_INSET
    /* The outer windows end where the frame does, so that the model pads where it would for it. */
    int32_t aligned = (length + RETINA_TF_ALIGNMENT - 1) / RETINA_TF_ALIGNMENT * RETINA_TF_ALIGNMENT;
    int32_t last = aligned - RETINA_TF_INPUT_SIDE;
    if (first == 0) span.start = 0;
    if (last < 0 && first < length / 2) span.end = length / 2;
    else if (last < 0 || span.start >= last) span.start = last;
    else span.end = span.start + RETINA_TF_INPUT_SIDE - RETINA_TF_HALO;
#else
    if (first + RETINA_TF_TILE < length) span.end = first + RETINA_TF_TILE;
#endif
    return span;
}

static inline retina_tf_sample retina_tf_to_sample(uint8_t level) {
#if RETINA_TF_IS_FLOAT
    return (float)level / 255.0f;
#else
    return (retina_tf_sample)(level + RETINA_TF_BLACK);
#endif
}

static inline uint8_t retina_tf_to_level(retina_tf_sample sample) {
#if RETINA_TF_IS_FLOAT
    float level = sample > 1.0f ? 255.0f : sample > 0.0f ? sample * 255.0f : 0.0f;
    int whole = (int)level;
    float half = (float)whole + 0.5f;
    return (uint8_t)(whole + (whole % 2 ? level >= half : level > half)); /* a tie goes to even */
#else
    return (uint8_t)(sample - RETINA_TF_BLACK);
#endif
}

/* Beyond the frame, a window repeats its edge. A grey model gets the channel `plane`. */
static inline void retina_tf_fill(retina_tf_sample *input, const retina_tf_frame *frame,
                                  int32_t top, int32_t left, int32_t plane) {
    const retina_tf_frame f = *frame; /* which the writes below then cannot change */
    for (int32_t y = top; y < top + RETINA_TF_INPUT_SIDE; y++) {
        const uint8_t *row = f.pixels + (size_t)retina_tf_clamp(y, f.height) * f.stride;
        for (int32_t x = left; x < left + RETINA_TF_INPUT_SIDE; x++) {
            const uint8_t *pixel = row + retina_tf_clamp(x, f.width) * f.channels;
            for (int32_t c = 0; c < RETINA_TF_CHANNELS; c++)
                *input++ = retina_tf_to_sample(pixel[f.channels == 1 ? 0 : plane + c]);
        }
    }
}

/* Of an RGB model's result for a grey frame, green is kept. */
static inline void retina_tf_place(const retina_tf_sample *output, uint8_t *result, size_t stride,
                                   int32_t channels, retina_tf_span rows, retina_tf_span columns,
                                   int32_t plane) {
    int32_t top = RETINA_TF_SCALE * (RETINA_TF_INSET ? rows.start : rows.first);
    int32_t left = RETINA_TF_SCALE * (RETINA_TF_INSET ? columns.start : columns.first);
    int32_t green = channels < RETINA_TF_CHANNELS ? 1 : 0, count = green ? 1 : RETINA_TF_CHANNELS;
    for (int32_t y = rows.first * RETINA_TF_SCALE; y < rows.end * RETINA_TF_SCALE; y++)
        for (int32_t x = columns.first * RETINA_TF_SCALE; x < columns.end * RETINA_TF_SCALE; x++) {
            const retina_tf_sample *from =
                output + ((y - top) * RETINA_TF_OUTPUT_SIDE + x - left) * RETINA_TF_CHANNELS;
            uint8_t *to = result + (size_t)y * stride + x * channels;
            for (int32_t c = 0; c < count; c++) to[plane + c] = retina_tf_to_level(from[green + c]);
        }
}

/* `result` has the frame's channels and RETINA_TF_SCALE times its sides, and must not overlap it.
 * Returns 0, or RETINA_TF_BAD_FRAME before any work, or the first failure of `run`. */
static inline int retina_tf_upscale(const retina_tf_network *network, const retina_tf_frame *frame,
                                    uint8_t *result, size_t result_stride) {
    int32_t width = frame->width, height = frame->height, channels = frame->channels;
    retina_tf_span rows, columns;
    if (!frame->pixels || !result || (channels != 1 && channels != 3) || width < 1 || height < 1 ||
        width > RETINA_TF_LONGEST_SIDE || height > RETINA_TF_LONGEST_SIDE ||
        frame->stride < (size_t)(width * channels) ||
        result_stride < (size_t)(width * channels * RETINA_TF_SCALE))
        return RETINA_TF_BAD_FRAME;
    for (int32_t top = 0; top < height; top = rows.end) {
        rows = retina_tf_span_from(top, height);
        for (int32_t left = 0; left < width; left = columns.end) {
            columns = retina_tf_span_from(left, width);
            for (int32_t plane = 0; plane < channels; plane += RETINA_TF_CHANNELS) {
                int failure;
                retina_tf_fill(network->input, frame, rows.start, columns.start, plane);
                if ((failure = network->run(network->context)) != 0) return failure;
                retina_tf_place(network->output, result, result_stride, channels, rows, columns,
                                plane);
            }
        }
    }
    return 0;
}

#endif
