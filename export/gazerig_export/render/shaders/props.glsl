// Hair, a mask and a hand, traced. Each replaces the material where it is nearer.

// The ranges at which a ray enters and leaves an ellipsoid.
vec2 ellipsoid_ranges(vec3 from_centre, vec3 ray, vec3 radii) {
    vec3 origin = from_centre / radii, along = ray / radii;
    float pace = dot(along, along), closest = -dot(origin, along) / pace;
    vec3 nearest = origin + closest * along;
    float inside = (1.0 - dot(nearest, nearest)) / pace;
    return inside > 0.0 ? closest + vec2(-1.0, 1.0) * sqrt(inside) : vec2(FAR);
}

struct Prop {
    float range;
    vec3 normal;
    vec3 albedo;
    float gloss;
    float roughness;
};

// Hair is a shell: a dome over the skull, and a long bell below it. This gives the shell's strands
// at a point, from about -1 to 1, or less than -2 where it is bare.
float hair_strands(vec3 local) {
    float around = atan(local.x, local.z + 1e-4), y = local.y + hair_centre.y;
    float sweep = (around - hair_parting) * (1.0 + 0.006 * max(local.y, 0.0));
    sweep += (0.015 + 0.06 * hair_curl)
        * noise(vec2(around * 7.0, y * (0.02 + 0.08 * hair_curl)) + pattern);
    float locks = noise(vec2(sweep * 17.0, y * 0.015) + pattern);
    float strands = noise(vec2(sweep * 110.0, y * 0.04) + pattern);
    float aside = abs(around - 0.25 * hair_parting) / hair_opening;
    float front = min(fringe + 25.0 * hair_parting * around, hairline + 6.0 - 42.0 * square(aside));
    float edge = mix(front, hair_length, ramp(0.9, 1.25, aside + 0.09 * locks + 0.07 * strands));
    edge = min(edge, mix(edge, -20.0, ramp(1.7, 2.2, abs(around))));
    // Hair thins towards its ends, into strands that are finer than a sample.
    float wisps = hash(ivec2(floor(vec2(sweep * 500.0, y * 0.4))));
    return y + 7.0 * locks + 5.0 * strands + 12.0 * wisps * wisps > edge + 9.0
        ? 0.55 * locks + 0.6 * strands
        : -3.0;
}

void trace_hair(inout Prop nearest, vec3 origin, vec3 ray) {
    if (hair_volume == 0.0) return;
    vec3 from_centre = origin - hair_centre, bell_radii = vec3(hair_radii.x, 420.0, hair_radii.z);
    vec2 dome = ellipsoid_ranges(from_centre, ray, hair_radii);
    vec2 below = ellipsoid_ranges(from_centre, ray, bell_radii);
    for (int wall = 0; wall < 2; wall++) {
        bool lower = from_centre.y + below[wall] * ray.y < 0.0;
        float range = lower ? below[wall] : dome[wall];
        if (range >= nearest.range) return;
        vec3 local = from_centre + range * ray, radii = lower ? bell_radii : hair_radii;
        float strands = hair_strands(local);
        if (strands < -2.0) continue;
        vec3 normal = normalize(local / (radii * radii)) * (wall == 0 ? 1.0 : -1.0);
        float depth = wall == 0 ? 1.0 : 0.35;
        vec3 albedo = hair_colour * depth * (1.0 + 0.65 * strands);
        nearest = Prop(
            range, normalize(normal + vec3(0.0, 0.2 * strands, 0.0)), albedo,
            depth * (0.3 + 0.25 * strands), 0.4);
    }
}

// The share of a lamp that passes the hair on its way to a point within the shell.
float hair_transmittance(vec3 point, vec3 towards) {
    if (hair_volume == 0.0) return 1.0;
    float range = ellipsoid_ranges(point - hair_centre, towards, hair_radii).y;
    if (range == FAR || range < 1.0) return 1.0;
    return hair_strands(point - hair_centre + range * towards) > -2.0 ? 0.3 : 1.0;
}

void trace_mask(inout Prop nearest, vec3 origin, vec3 ray) {
    if (wears_mask == 0.0) return;
    float range = ellipsoid_ranges(origin - mask_centre, ray, mask_radii).x;
    if (range >= nearest.range) return;
    vec3 local = origin + range * ray - mask_centre;
    float below_top = mask_top - 13.0 * ramp(0.0, 55.0, abs(local.x)) - local.y - mask_centre.y;
    if (below_top < 0.0 || local.z < 5.0) return;
    float pleats = sin(below_top * 0.33 + noise(local.xy / 25.0 + pattern));
    vec3 normal =
        normalize(normalize(local / (mask_radii * mask_radii)) + vec3(0.0, 0.25 * pleats, 0.0));
    nearest = Prop(range, normal, mask_colour * (0.92 + 0.08 * pleats), 0.1, 0.7);
}

void trace_hand(inout Prop nearest, vec3 origin, vec3 ray) {
    for (int k = 0; k < HAND_CAPSULES && hand[0].w > 0.0; k++) {
        vec3 start = hand[2 * k].xyz, along = hand[2 * k + 1].xyz - start, from = origin - start;
        // The sphere on the capsule's axis that lies nearest the ray stands for the capsule.
        vec3 slant = along - ray * dot(along, ray);
        float t = clamp(dot(from, slant) / (dot(slant, slant) + 1e-6), 0.0, 1.0);
        float radius = hand[2 * k].w * (0.88 + 0.17 * t);
        float range = ellipsoid_ranges(from - t * along, ray, vec3(radius)).x;
        if (range >= nearest.range) continue;
        float knuckles = 0.2 * bell(t - 0.25, 0.03) + 0.25 * bell(t - 0.58, 0.04);
        nearest = Prop(
            range, (from + range * ray - t * along) / radius, skin_colour * (1.0 - knuckles), 0.6,
            0.45);
    }
}
