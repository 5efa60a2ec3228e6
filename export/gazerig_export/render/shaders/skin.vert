// Rasterizing only records what each sample sees. Shading is a compute pass, because data-centre
// GPUs run fragment shaders on a few of their cores only.
#include "common.glsl"
#include "moment.glsl"

uniform int view;
in vec3 position;
in vec4 mean;  // the place on the mean face; the distance from a lid's margin
in vec4 normal;
in vec4 light;
out vec4 v_mean;
out vec3 v_normal;
out float v_beyond;  // the range less that of the eyes, which keeps it exact in 16 bits
out vec4 v_light;

void main() {
    v_mean = mean;
    v_normal = normal.xyz;
    v_beyond = distance(position, views[view].lens.xyz)
        - distance(eye_centre[0].xyz, views[view].lens.xyz);
    v_light = light;
    gl_Position = clip_position(view, position);
}
