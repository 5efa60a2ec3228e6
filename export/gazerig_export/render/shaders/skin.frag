in vec4 v_mean;
in vec3 v_normal;
in float v_beyond;
in vec4 v_light;
layout(location = 0) out vec4 mean;
layout(location = 1) out vec4 normal_and_beyond;
// w is zero where nothing is drawn, and negative inside the head.
layout(location = 2) out vec4 light;

void main() {
    mean = v_mean;
    normal_and_beyond = vec4(v_normal, v_beyond);
    light = vec4(v_light.rgb, max(v_light.a, 0.01) * (gl_FrontFacing ? 1.0 : -1.0));
}
