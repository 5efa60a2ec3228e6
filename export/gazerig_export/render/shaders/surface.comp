// Once a moment: each vertex's normal and the soft light on it.
#include "common.glsl"
#include "moment.glsl"
#include "mesh.glsl"

layout(local_size_x = 64) in;
// Two a vertex: the normal, then the light and the share of the sky that is open. A probe has the
// light's mean direction in place of a normal, and the light from all sides.
layout(std430, binding = 3) writeonly buffer Surface { vec4 surface[]; };

vec3 soft_light(vec3 direction) {
    vec3 light = sky_light(direction);
    for (int lamp = 1; lamp < 3; lamp++) {
        float sharpness = 1.0 / (0.07 + 0.5 * square(lamp_towards[lamp].w));
        float lobe = exp(sharpness * (dot(direction, lamp_towards[lamp].xyz) - 1.0));
        light += lamp_strength[lamp].rgb * 0.5 * sharpness * lobe;
    }
    return light;
}

void main() {
    int vertex = int(gl_GlobalInvocationID.x);
    if (vertex >= vertex_count + 2) return;
    bool probe = vertex >= vertex_count;
    vec3 normal = normal_of(vertex), light = vec3(0.0), lean = vec3(0.0);
    float open = 0.0, whole = 1e-3;
    for (int k = 0; k < SKY_DIRECTIONS; k++) {
        vec3 direction = sky_direction(k);
        float seen = visibility[vertex * SKY_DIRECTIONS + k];
        float facing = probe ? 1.0 : max(dot(normal, direction), 0.0);
        vec3 arriving = soft_light(direction) * seen * facing * SKY_SOLID_ANGLE / PI;
        light += arriving;
        lean += direction * dot(arriving, LUMA);
        open += seen * facing;
        whole += facing;
    }
    if (!probe) light += sky_light(normal) * max(1.0 - whole * SKY_SOLID_ANGLE / PI, 0.0);
    surface[2 * vertex] = vec4(probe ? lean / (dot(light, LUMA) + 1e-6) : normal, 0.0);
    surface[2 * vertex + 1] = vec4(light, open / whole);
}
