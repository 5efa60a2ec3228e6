// The posed mesh, for compute shaders. Two probes, one before each eye, follow its vertices.

uniform int vertex_count;

layout(std430, binding = 0) readonly buffer Positions { float positions[]; };
// For each vertex, the far edges of up to FAN triangles about it, as two 16-bit numbers each.
layout(std430, binding = 1) readonly buffer Fans { uint fans[]; };
// For each vertex and direction of the sky, how much of it is seen.
layout(std430, binding = 2) buffer Visibility { float visibility[]; };

const int FAN = 8;

vec3 position_of(int vertex) {
    return vec3(positions[3 * vertex], positions[3 * vertex + 1], positions[3 * vertex + 2]);
}

vec3 normal_of(int vertex) {
    vec3 centre = position_of(vertex), sum = vec3(0.0, 0.0, 1e-9);
    for (int k = 0; k < FAN; k++) {
        uint edge = fans[vertex * FAN + k];
        sum +=
            cross(position_of(int(edge & 65535u)) - centre, position_of(int(edge >> 16u)) - centre);
    }
    return normalize(sum);
}
