// Noise and small geometry. Everything is in the face frame: millimetres, y up, z out of the face.

const float PI = 3.14159265;
const vec3 LUMA = vec3(0.3, 0.59, 0.11);

float square(float x) { return x * x; }

float bell(float x, float width) { return exp(-square(x / width)); }

// Unlike smoothstep, defined for edges in either order.
float ramp(float from, float to, float x) {
    float t = clamp((x - from) / (to - from), 0.0, 1.0);
    return t * t * (3.0 - 2.0 * t);
}

float hash(ivec2 cell) {
    uint h = uint(cell.x) * 1597334677u ^ uint(cell.y) * 3812015801u;
    h = (h ^ (h >> 15u)) * 2246822519u;
    return float(h >> 8u) / 16777216.0;
}

// Value noise from -1 to 1.
float noise(vec2 p) {
    ivec2 cell = ivec2(floor(p));
    vec2 f = fract(p);
    f = f * f * (3.0 - 2.0 * f);
    float low = mix(hash(cell), hash(cell + ivec2(1, 0)), f.x);
    float high = mix(hash(cell + ivec2(0, 1)), hash(cell + ivec2(1, 1)), f.x);
    return 2.0 * mix(low, high, f.y) - 1.0;
}

// Columns: right, up and the given unit vector.
mat3 basis(vec3 forward) {
    vec3 right = normalize(vec3(forward.z + 1e-5, 0.0, -forward.x));
    return mat3(right, cross(forward, right), forward);
}

// Soft light arrives along these directions, which cover all but the back of the sphere.
const int SKY_DIRECTIONS = 32;
const float SKY_SOLID_ANGLE = 2.0 * PI * 1.45 / float(SKY_DIRECTIONS);

vec3 sky_direction(int k) {
    float z = 1.0 - 1.45 * (float(k) + 0.5) / float(SKY_DIRECTIONS);
    float around = 2.39996323 * float(k);
    return vec3(sqrt(1.0 - z * z) * vec2(cos(around), sin(around)), z);
}

// Shadow maps are orthographic: x and y span this radius about the centre, and depth twice it.
const vec3 SHADOW_CENTRE = vec3(0.0, 10.0, 55.0);
const float SHADOW_RADIUS = 135.0;

// From a stored depth to millimetres towards the light.
float shadow_height(float depth) { return (0.5 - depth) * 4.0 * SHADOW_RADIUS; }

// Paint is laid out on a cylinder about the mean face: arc length and height, in millimetres.
const vec2 PAINT_LOW = vec2(-190.0, -150.0);
const vec2 PAINT_SIZE = vec2(380.0, 290.0);

vec2 paint_position(vec3 mean) { return vec2(95.0 * atan(mean.x, mean.z - 10.0), mean.y); }
