in float v_cover;
layout(location = 0) out vec4 cover;

void main() { cover = vec4(clamp(v_cover, 0.0, 1.0)); }
