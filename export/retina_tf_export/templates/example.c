/* Upscales raw 8-bit frames from standard input to standard output, with the TFLite C API.
 *
 *     cc -std=c99 -O2 example.c -ltensorflowlite_c -o upscale
 *     camera | ./upscale model.tflite WIDTH HEIGHT [CHANNELS] | display
 */
#include <stdio.h>
#include <stdlib.h>

#include "tensorflow/lite/c/c_api.h"
#include "tiler.h"

#define THREADS 4

static int invoke(void *interpreter) {
    return TfLiteInterpreterInvoke((TfLiteInterpreter *)interpreter) != kTfLiteOk;
}

/* 0 if it is not a whole number within the tiler's limit. */
static int32_t number(const char *text) {
    char *rest;
    long value = strtol(text, &rest, 10);
    return *rest || value < 1 || value > RETINA_TF_LONGEST_SIDE ? 0 : (int32_t)value;
}

/* These two return what went wrong, or NULL. */
static const char *stream(const retina_tf_network *network, retina_tf_frame frame) {
    size_t rows = (size_t)frame.height, result_stride = frame.stride * RETINA_TF_SCALE;
    uint8_t *pixels = (uint8_t *)calloc(rows, frame.stride);
    uint8_t *result = (uint8_t *)calloc(rows * RETINA_TF_SCALE, result_stride);
    const char *fault = pixels && result ? NULL : "not enough memory";
    size_t count;
    frame.pixels = pixels;
    while (!fault && (count = fread(pixels, 1, rows * frame.stride, stdin)) > 0) {
        if (count < rows * frame.stride)
            fault = "the last frame is cut short; are the width and height right?";
        else if (retina_tf_upscale(network, &frame, result, result_stride))
            fault = "the model failed";
        else if (!fwrite(result, rows * RETINA_TF_SCALE * result_stride, 1, stdout) || fflush(stdout))
            fault = "cannot write";
    }
    free(pixels);
    free(result);
    return fault;
}

static const char *stream_with(TfLiteInterpreter *interpreter, retina_tf_frame frame) {
    if (!interpreter || TfLiteInterpreterAllocateTensors(interpreter) != kTfLiteOk)
        return "cannot load the model";
    const TfLiteTensor *input = TfLiteInterpreterGetInputTensor(interpreter, 0);
    const TfLiteTensor *output = TfLiteInterpreterGetOutputTensor(interpreter, 0);
    if (TfLiteTensorByteSize(input) != RETINA_TF_INPUT_SAMPLES * sizeof(retina_tf_sample) ||
        TfLiteTensorByteSize(output) != RETINA_TF_OUTPUT_SAMPLES * sizeof(retina_tf_sample))
        return "not the model that tiler.h was made for";
    retina_tf_network network = {(retina_tf_sample *)TfLiteTensorData(input),
                                 (const retina_tf_sample *)TfLiteTensorData(output), invoke,
                                 interpreter};
    return stream(&network, frame);
}

int main(int argc, char **argv) {
    retina_tf_frame frame = {NULL, 0, 0, 0, 0};
    if (argc == 4 || argc == 5) {
        frame.width = number(argv[2]);
        frame.height = number(argv[3]);
        frame.channels = argc == 5 ? number(argv[4]) : 3;
    }
    if (!frame.width || !frame.height || (frame.channels != 1 && frame.channels != 3)) {
        fputs("usage: upscale model.tflite WIDTH HEIGHT [CHANNELS: 1 or 3]\n", stderr);
        return 2;
    }
    frame.stride = (size_t)(frame.width * frame.channels);

    TfLiteModel *model = TfLiteModelCreateFromFile(argv[1]);
    TfLiteInterpreterOptions *options = TfLiteInterpreterOptionsCreate();
    TfLiteInterpreterOptionsSetNumThreads(options, THREADS);
    TfLiteInterpreter *interpreter = model ? TfLiteInterpreterCreate(model, options) : NULL;
    const char *fault = stream_with(interpreter, frame);
    if (fault) fprintf(stderr, "%s: %s\n", argv[1], fault);
    TfLiteInterpreterDelete(interpreter);
    TfLiteInterpreterOptionsDelete(options);
    TfLiteModelDelete(model);
    return fault != NULL;
}
