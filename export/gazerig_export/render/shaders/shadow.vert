// Depth as seen from one of the sky's directions, or from the first lamp.
#include "common.glsl"
#include "moment.glsl"

uniform int direction;  // negative for the lamp
in vec3 position;

void main() {
    vec3 towards = direction < 0 ? lamp_towards[0].xyz : sky_direction(direction);
    vec3 seen = (position - SHADOW_CENTRE) * basis(towards) / SHADOW_RADIUS;
    gl_Position = vec4(seen.xy, -0.5 * seen.z, 1.0);
}
