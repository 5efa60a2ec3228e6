// What a ray meets, and the light that leaves it.

layout(binding = 6) uniform sampler2D shadow_map;
layout(binding = 7) uniform sampler2DArray backdrops;

const float FAR = 1e6;

struct Material {
    float range;  // along the ray
    vec3 normal;
    vec3 albedo;
    vec3 soft;    // the soft light on it
    float open;   // the share of the sky that it sees
    float shade;  // the share of the lamps that reaches it, shadow maps apart
    float gloss;
    float roughness;
};

vec3 under_infrared(vec3 albedo) {
    // Melanin and dyes absorb little there, so all skins and hairs draw together.
    return mix(albedo, vec3(0.68 * pow(max(albedo.r, 1e-4), 0.45)), infrared);
}

// For things that stand clear of the face.
Material in_the_open(float range, vec3 normal, vec3 albedo, float gloss, float roughness) {
    vec3 soft = sky_light(normal);
    for (int lamp = 1; lamp < 3; lamp++) {
        soft +=
            lamp_strength[lamp].rgb * max(0.85 * dot(normal, lamp_towards[lamp].xyz) + 0.1, 0.0);
    }
    return Material(range, normal, albedo, 0.85 * soft, 1.0, 1.0, gloss, roughness);
}

// The share of the first lamp that reaches a point. The penumbra grows with the blocker's distance.
float lamp_visibility(vec3 point, vec3 normal, float spin) {
    mat3 frame = basis(lamp_towards[0].xyz);
    vec3 seen = (point + 0.4 * normal - SHADOW_CENTRE) * frame, up = normal * frame;
    ivec2 size = textureSize(shadow_map, 0);
    float radius = 0.5 + 22.0 * lamp_towards[0].w, blocked = 0.0, height = 0.0;
    vec2 spoke = vec2(cos(spin), sin(spin));
    const mat2 GOLDEN_TURN = mat2(-0.7373688, 0.6754903, -0.6754903, -0.7373688);
    for (int tap = 0; tap < 18; tap++) {
        if (tap == 6) {
            radius = 0.6 + lamp_towards[0].w * min(height / max(blocked, 1e-3), 45.0);
            blocked = 0.0;
        }
        float reach = tap < 6 ? float(tap) / 5.0 : sqrt((float(tap) - 5.5) / 12.0);
        spoke = GOLDEN_TURN * spoke;
        vec2 aside = spoke * radius * reach;
        ivec2 texel = ivec2((0.5 + 0.5 * (seen.xy + aside) / SHADOW_RADIUS) * vec2(size));
        float above =
            shadow_height(texelFetch(shadow_map, clamp(texel, ivec2(0), size - 1), 0).r) - seen.z;
        float blocks = step(0.3, above) * ramp(0.1, 0.7, dot(vec3(aside, above), up));
        blocked += blocks;
        height += blocks * above;
    }
    return max(abs(seen.x), abs(seen.y)) < SHADOW_RADIUS ? 1.0 - blocked / 12.0 : 1.0;
}

float highlight(Material m, vec3 to_lens, vec3 towards, float radius) {
    vec3 halfway = normalize(to_lens + towards + 1e-6);
    float spread = square(square(m.roughness) * 1.6) + 0.25 * square(radius);
    float lobe = spread / square(square(dot(m.normal, halfway)) * (spread - 1.0) + 1.0);
    float grazing = 1.0 - clamp(dot(halfway, to_lens), 0.0, 1.0);
    float fresnel = 0.03 + 0.5 * square(square(grazing)) * grazing;
    float facing = max(dot(m.normal, towards), 0.0);
    return 0.25 * lobe * fresnel * facing
        / (0.25 + 0.75 * facing * max(dot(m.normal, to_lens), 0.0));
}

vec3 shaded_radiance(Material m, vec3 to_lens, vec3 flash, float lamp_seen) {
    // Red travels furthest under the skin, so it wraps round and bleeds into shadows.
    const vec3 WRAP = vec3(0.17, 0.11, 0.09);
    vec3 facing = max((dot(m.normal, lamp_towards[0].xyz) + WRAP) / (1.0 + WRAP), 0.0);
    vec3 lamp = lamp_strength[0].rgb * lamp_seen * m.shade;
    float flashed = flash_strength * m.shade * mix(m.open, 1.0, 0.6);
    vec3 arriving = m.soft + lamp * facing + flashed * max(dot(m.normal, flash), 0.0);
    // Lit skin lights the hollows beside it, though not the deepest.
    vec3 on_face = sky_light(vec3(0.0, 0.0, 1.0)) + flash_strength;
    for (int k = 0; k < 3; k++)
        on_face += lamp_strength[k].rgb * (0.12 + 0.45 * max(lamp_towards[k].z, 0.0));
    arriving +=
        (0.04 + 0.65 * m.open * (1.0 - m.open)) * m.shade * under_infrared(skin_colour) * on_face;

    vec3 shine = lamp * highlight(m, to_lens, lamp_towards[0].xyz, lamp_towards[0].w);
    shine += flashed * highlight(m, to_lens, flash, flash_radius);
    for (int k = 1; k < 3; k++) {
        shine += lamp_strength[k].rgb * square(m.open)
            * highlight(m, to_lens, lamp_towards[k].xyz, lamp_towards[k].w);
    }
    float grazing = 1.0 - clamp(dot(m.normal, to_lens), 0.0, 1.0);
    shine += sky_light(reflect(-to_lens, m.normal)) * square(m.open)
        * (0.02 + 0.14 * square(square(grazing)));
    return m.albedo * arriving + m.gloss * shine;
}

vec3 backdrop_at(vec2 place) {
    vec3 stored = textureLod(backdrops, vec3(place, sky.w), 0.0).rgb;
    return mix(stored * stored, stored.ggg * stored.ggg, infrared);
}

// A lamp's radiance along a direction. Blur widens it, and keeps its power.
float lamp_image(vec3 direction, vec3 towards, float radius, float blur) {
    vec3 seen = direction * basis(towards);
    float size = sqrt(square(radius) + square(blur));
    vec2 squares = seen.xy * seen.xy;
    float away = sqrt(sqrt(dot(squares, squares)));
    float edge = 0.08 * size + 0.7 * blur;
    return step(0.0, seen.z) * ramp(size + edge, size - edge, away) / (1.2 * square(size));
}

// What a mirror shows.
vec3 surroundings(vec3 direction, vec3 flash, float blur, float lamp_seen) {
    vec3 room = backdrop_at(0.5 + 0.45 * direction.xy / (1.0 + abs(direction.z)) + pattern);
    vec3 light = sky_light(direction) * (0.15 + 4.0 * room * room);
    light += flash_strength * lamp_image(direction, flash, flash_radius, blur);
    for (int k = 0; k < 3; k++) {
        float image = lamp_image(direction, lamp_towards[k].xyz, lamp_towards[k].w, blur);
        light += lamp_strength[k].rgb * image * (k == 0 ? lamp_seen : 1.0);
    }
    return light;
}
