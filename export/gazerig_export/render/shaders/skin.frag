in vec4 v_mean;
in vec3 v_normal;
in vec3 v_ray;
in vec4 v_light;
layout(location = 0) out vec4 mean;
layout(location = 1) out vec4 normal_and_range;  // the range is negative inside the head
layout(location = 2) out vec4 light;

void main() {
    mean = v_mean;
    normal_and_range = vec4(v_normal, gl_FrontFacing ? length(v_ray) : -length(v_ray));
    light = v_light;
}
