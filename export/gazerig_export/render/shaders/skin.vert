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
out vec3 v_ray;
out vec4 v_light;

void main() {
    v_mean = mean;
    v_normal = normal.xyz;
    v_ray = position - views[view].lens.xyz;
    v_light = light;
    gl_Position = clip_position(view, position);
}
