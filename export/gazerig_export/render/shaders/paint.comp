// Once a person: the skin's colour and fine relief, with brows, lips, beard and scalp.
#include "common.glsl"
#include "look.glsl"

layout(local_size_x = 8, local_size_y = 8) in;
layout(rgba16f, binding = 0) writeonly uniform image2D
    colour_map;  // albedo; the share that is hair
layout(rgba16f, binding = 1) writeonly uniform image2D relief_map;  // slope; gloss

float blob(vec2 p, vec2 centre, vec2 size) {
    vec2 away = (p - centre) / size;
    return exp(-dot(away, away));
}

float brow(vec2 p, vec2 q) {
    float x = abs(p.x), t = (x - brow_start) / (brow_end - brow_start);
    float middle = brow_height + brow_arch * sin(0.5 * PI * clamp(t / 0.62, 0.0, 1.0));
    middle += 0.9 * noise(pattern + p.x / 35.0)
        - (brow_tail + 0.5 * brow_arch) * square(max(t - 0.55, 0.0) / 0.45);
    float across = (p.y - middle) / (brow_thickness * mix(1.0, 0.35, ramp(0.45, 1.05, t)));
    float ragged = 0.04 * brow_thickness * noise(q / 1.3);
    float density =
        ramp(1.35, 0.45, abs(across) + ragged) * ramp(-0.12, 0.14, t) * ramp(1.08, 0.7, t);
    density = brow_density
        * (density + 0.12 * bell(across, 1.8) * ramp(1.2, 0.9, t) * ramp(-0.4, 0.0, t));
    // Hairs stand up at the brow's head, and lie along its tail.
    vec2 local = vec2(x, p.y - middle);
    float upright =
        noise(vec2(2.3, 0.35) * vec2(local.x - 0.5 * local.y, local.y) + pattern + sign(p.x) * 9.0);
    float lying =
        noise(vec2(0.4, 2.5) * vec2(local.x, local.y - 0.3 * local.x) + pattern + sign(p.x) * 9.0);
    return clamp(density * (0.95 + 0.5 * mix(upright, lying, ramp(0.05, 0.3, t))), 0.0, 0.97);
}

float lips(vec2 p) {
    float width = max(1.0 - square(p.x / 26.0), 0.0);
    float top = -35.0 + 10.8 * pow(width + 1e-5, 0.75) - 1.2 * bell(p.x, 3.0);
    float bottom = -35.0 - 9.0 * pow(width + 1e-5, 0.6);
    return ramp(0.7, -0.7, p.y - top) * ramp(-1.0, 1.0, p.y - bottom) * ramp(27.0, 24.0, abs(p.x));
}

float whiskers(vec2 p, vec2 q) {
    float x = abs(p.x);
    float top = -15.0 - 14.0 * bell(x - 45.0, 16.0) + 45.0 * ramp(70.0, 115.0, x);
    float density = ramp(3.0, -9.0, p.y - top) * ramp(-115.0, -85.0, p.y) * ramp(135.0, 120.0, x);
    density *= 1.0 - 0.7 * blob(vec2(x, p.y), vec2(16.0, -50.0), vec2(11.0, 7.0));
    return clamp(beard * density * (0.95 + 0.6 * noise(q * vec2(1.5, 1.5 - beard))), 0.0, 0.97);
}

float scalp(vec2 p, vec2 q) {
    float x = abs(p.x);
    float line = mix(hairline, 62.0, ramp(48.0, 92.0, x)) - 42.0 * ramp(88.0, 108.0, x);
    line += 32.0 * ramp(122.0, 130.0, x) - 85.0 * ramp(165.0, 185.0, x);
    return ramp(-4.0, 5.0, p.y - line + 4.0 * noise(q * vec2(0.9, 0.15)) + 3.0 * noise(q / 14.0));
}

void main() {
    ivec2 texel = ivec2(gl_GlobalInvocationID.xy);
    vec2 p = PAINT_LOW + PAINT_SIZE * (vec2(texel) + 0.5) / vec2(imageSize(colour_map));
    vec2 q = p + pattern, folded = vec2(abs(p.x), p.y);

    float coarse = noise(q / 19.0), medium = noise(q / 6.0), fine = noise(q / 2.1),
          grain = noise(q * 1.2);
    vec3 colour = skin_colour
        * (1.0 + skin_blotches * (0.07 * coarse + 0.05 * medium + 0.045 * fine + 0.05 * grain));
    // Faces differ in broad patches that are alike on both sides, most of all about the eyes.
    float patches =
        noise(folded / vec2(17.0, 11.0) + pattern) + 0.6 * noise(folded / vec2(9.0, 4.5) + pattern);
    colour *= exp(
        skin_blotches * patches * (0.05 + 0.15 * blob(folded, vec2(33.0, 36.0), vec2(30.0, 20.0))));
    float flush =
        blob(folded, vec2(42.0, 2.0), vec2(22.0, 18.0)) + blob(p, vec2(0.0, 3.0), vec2(14.0));
    flush += ramp(125.0, 140.0, folded.x) + 0.45 * noise(q / 11.0 + 40.0);
    colour *= pow(vec3(0.98, 0.8, 0.82), vec3(flush * skin_flush));
    float spots = noise(q / vec2(1.0, 1.3) + 70.0) + 0.35 * noise(q / 3.1 + 20.0);
    float freckles = 0.7 * skin_freckles * ramp(0.45, 1.0, spots)
        * (0.3 + blob(p, vec2(0.0, 15.0), vec2(55.0, 25.0)));
    float moles = 2.0 * ramp(1.17, 1.3, spots);
    colour *= pow(vec3(0.68, 0.55, 0.45), vec3(freckles + moles));

    float lip = lips(p);
    colour *= mix(vec3(1.0), lip_tint * (1.0 + 0.1 * noise(q * vec2(0.9, 0.15))), lip);
    colour *= 1.0 - 0.75 * blob(folded, vec2(7.5, -8.5), vec2(4.0, 2.0));

    vec2 slope = skin_pores
        * (0.1 * vec2(grain, noise(q * 1.2 + 31.0)) + 0.035 * vec2(fine, noise(q / 2.1 + 9.0)));
    float forehead = p.y * 0.75 + 1.6 * noise(q / vec2(30.0, 14.0)) + square(p.x / 45.0);
    float furrow = wrinkles * blob(p, vec2(0.0, 78.0), vec2(48.0, 15.0)) * (0.7 + 0.5 * coarse);
    vec2 corner = folded - vec2(47.0, 34.0);
    float fan = 11.0 * atan(corner.y, abs(corner.x) + 4.0) + 1.5 * medium;
    float feet = wrinkles * blob(corner, vec2(14.0, -2.0), vec2(10.0, 11.0));
    float frown = wrinkles * blob(folded, vec2(5.0, 54.0), vec2(1.3, 8.0));
    slope += vec2(
        0.4 * frown * sign(p.x) * (folded.x - 5.0),
        0.2 * furrow * sin(forehead) + 0.3 * feet * sin(fan));
    colour *= 1.0
        - 0.2 * (furrow * ramp(0.6, 1.0, cos(forehead)) + feet * ramp(0.4, 1.0, cos(fan)) + frown);

    float facial = max(brow(p, q), whiskers(p, q) * (1.0 - lip)), head = scalp(p, q);
    // Blended in the logarithm, as hairs too thin to see one by one shade each other.
    colour = exp(mix(log(colour), log(brow_colour), facial * facial * 0.5));
    colour = mix(colour, brow_colour, facial * 0.85);
    colour = mix(colour, hair_colour * (0.9 + 0.5 * noise(q * vec2(1.1, 0.1))), head);
    float cloth = ramp(-1.0, 1.0, -140.0 + 35.0 * ramp(20.0, 150.0, folded.x) - p.y);
    colour = mix(colour, cloth_colour, cloth);

    float oily = 0.7 + 0.7 * blob(p, vec2(0.0, 25.0), vec2(22.0, 70.0)) + 0.5 * lip + 0.25 * fine
        + 0.25 * grain;
    float covered = max(max(facial, head), cloth);
    imageStore(colour_map, texel, vec4(colour, covered));
    imageStore(relief_map, texel, vec4(slope, oily * (1.0 - 0.85 * covered), 0.0));
}
