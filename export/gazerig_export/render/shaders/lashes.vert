// Each lash is a ribbon at least one sample wide, as faint as makes up for the extra width.
#include "common.glsl"
#include "look.glsl"
#include "moment.glsl"

uniform int view;
in vec4 strand;  // the lid (twice the eye, plus one if lower), the lash, how far along it, the edge
out float v_cover;

vec3 on_margin(int lid, float along) {
    float station = along * float(LID_STATIONS - 1);
    int first = lid * LID_STATIONS + min(int(station), LID_STATIONS - 2);
    return mix(
        margin[first].xyz, margin[first + 1].xyz, station - float(first - lid * LID_STATIONS));
}

void main() {
    int lid = int(strand.x);
    bool upper = lid % 2 == 0;
    ivec2 key = ivec2(pattern) + ivec2(int(strand.y), 8 * lid);
    vec4 luck =
        vec4(hash(key), hash(key + ivec2(0, 1)), hash(key + ivec2(0, 2)), hash(key + ivec2(0, 3)));
    float along = mix(upper ? 0.13 : 0.22, 0.99, pow(luck.x + 1e-4, 0.85));
    vec3 edge = on_margin(lid, along);
    vec3 radial = normalize(edge - eye_centre[lid / 2].xyz);
    vec3 sideways = vec3(lid < 2 ? -1.0 : 1.0, 0.0, 0.0);
    vec3 away =
        normalize(cross(radial + vec3(0.0, 0.0, 0.5), vec3(1.0, 0.0, 0.0))) * (upper ? 1.0 : -1.0);

    float clump = noise(vec2(along * 22.0, strand.x * 5.0) + pattern) * (0.2 + 0.35 * mascara);
    vec3 start = radial + vec3(0.0, 0.0, 0.5)
        + sideways * (lash_sweep * along + clump + 0.3 * (luck.y - 0.5));
    start = normalize(start)
        + away
            * ((upper ? 0.25 * mascara - lash_droop * (0.6 + 0.8 * along) : 0.35)
               + 0.5 * (luck.z - 0.5));
    vec3 bend = away * (upper ? 0.55 * lash_curl + 0.25 * mascara : 0.3);
    float size =
        lash_length * (1.0 + 0.25 * mascara) * (upper ? 1.0 : 0.6) * (0.55 + 0.45 * luck.w);
    size *= 0.45 + 0.55 * ramp(0.1, 0.6, along);
    vec3 root = edge + radial * (1.2 + 0.4 * luck.w) + away * (upper ? 0.3 + 0.5 * luck.y : 0.9);
    float s = strand.z;
    vec3 point = root + size * (start * s + bend * s * s);

    vec3 ray = point - views[view].lens.xyz;
    float drawn = 1.2 * length(ray) * views[view].lens.w;
    float width = 0.11 * (upper ? lash_density : lower_lash_density) * (1.0 - 0.8 * s * s);
    drawn = max(drawn, width);
    vec3 across = normalize(cross(ray, start + 2.0 * s * bend) + 1e-6);
    v_cover = width / drawn;
    gl_Position = clip_position(view, point + across * drawn * 0.5 * strand.w);
}
