// Once a person: which parts of the sky each vertex sees, from a sheet of shadow maps.
#include "common.glsl"
#include "mesh.glsl"

layout(local_size_x = 64) in;
layout(binding = 0) uniform sampler2D sheet;  // eight maps a row

void main() {
    int vertex = int(gl_GlobalInvocationID.x);
    if (vertex >= vertex_count + 2) return;
    vec3 point = position_of(vertex) + 1.1 * normal_of(vertex) - SHADOW_CENTRE;
    int size = textureSize(sheet, 0).x / 8;
    for (int k = 0; k < SKY_DIRECTIONS; k++) {
        vec3 seen = point * basis(sky_direction(k));
        vec2 at = (0.5 + 0.5 * seen.xy / SHADOW_RADIUS) * float(size);
        float open = 0.0;
        for (int tap = 0; tap < 4; tap++) {
            ivec2 texel = clamp(ivec2(at - 0.5) + ivec2(tap & 1, tap >> 1), 0, size - 1);
            float depth = texelFetch(sheet, texel + size * ivec2(k % 8, k / 8), 0).r;
            open += 0.25 * ramp(2.5, 0.3, shadow_height(depth) - seen.z);
        }
        bool mapped = max(abs(seen.x), abs(seen.y)) < SHADOW_RADIUS;
        visibility[vertex * SKY_DIRECTIONS + k] = mapped ? open : 1.0;
    }
}
