// The example path tracer, line for line, with one pixel a thread. Products are never fused, so it draws the same picture.
#pragma once

#include <cfloat>

namespace paths {

constexpr int BOUNCES = 8;
constexpr float NEAR = 1e-3f;

struct Vec3 {
    float x, y, z;
};

__device__ float times(float a, float b) { return __fmul_rn(a, b); }
__device__ Vec3 splat(float v) { return {v, v, v}; }
__device__ Vec3 operator+(Vec3 a, Vec3 b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
__device__ Vec3 operator-(Vec3 a, Vec3 b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }
__device__ Vec3 operator*(Vec3 a, Vec3 b) { return {times(a.x, b.x), times(a.y, b.y), times(a.z, b.z)}; }
__device__ Vec3 operator/(Vec3 a, Vec3 b) { return {a.x / b.x, a.y / b.y, a.z / b.z}; }
__device__ Vec3 operator*(Vec3 a, float b) { return a * splat(b); }
__device__ float dot(Vec3 a, Vec3 b) { return times(a.x, b.x) + times(a.y, b.y) + times(a.z, b.z); }
__device__ Vec3 normalised(Vec3 v) { return v * (1.0f / sqrtf(dot(v, v))); }

struct Random {
    uint64_t seed, position;

    __device__ uint64_t bits() {
        uint64_t z = seed + position++ * 0x9E3779B97F4A7C15;
        z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9;
        z = (z ^ z >> 27) * 0x94D049BB133111EB;
        return z ^ z >> 31;
    }

    __device__ float uniform() { return float(unsigned(bits() >> 40)) / (1 << 24); }

    __device__ Vec3 in_ball() {
        for (;;) {
            uint64_t all = bits();
            auto part = [&](int shift) { return float(unsigned(all >> shift) & 0x1fffff) / (1 << 20) - 1.0f; };
            Vec3 point = {part(0), part(21), part(42)};
            if (dot(point, point) < 1.0f) return point;
        }
    }
};

struct Material {
    enum : unsigned { MATTE, METAL, GLASS, LAMP } kind;
    Vec3 colour;
    float number;  // A metal's roughness, or a glass's index.
};

struct Ball {
    Vec3 centre;
    float radius;
    unsigned material;
};

struct Bounds {
    Vec3 low, high;
    unsigned end;
};

struct Node {
    unsigned is_leaf;
    union {
        Bounds bounds;
        Ball ball;
    };
};

struct Camera {
    Vec3 eye;
    float rise, span;
};

struct Ray {
    Vec3 origin, direction;
};

__device__ bool hits(Ball ball, Ray ray, float& distance) {
    Vec3 to_centre = ball.centre - ray.origin;
    float middle = dot(to_centre, ray.direction);
    float square = times(middle, middle) - dot(to_centre, to_centre) + times(ball.radius, ball.radius);
    if (!(square > 0.0f)) return false;
    float half = sqrtf(square);
    distance = middle - half > NEAR ? middle - half : middle + half;
    return distance > NEAR;
}

__device__ bool nearest(const Node* __restrict__ nodes, unsigned count, Ray ray, Ball& found, float& limit) {
    Vec3 inverse = splat(1.0f) / ray.direction;
    bool is_found = false;
    limit = FLT_MAX;
    for (unsigned index = 0; index < count;) {
        const Node& node = nodes[index++];
        if (!node.is_leaf) {
            Vec3 low = (node.bounds.low - ray.origin) * inverse, high = (node.bounds.high - ray.origin) * inverse;
            float enters = fmaxf(fmaxf(fmaxf(0.0f, fminf(low.x, high.x)), fminf(low.y, high.y)), fminf(low.z, high.z));
            float leaves = fminf(fminf(fminf(limit, fmaxf(low.x, high.x)), fmaxf(low.y, high.y)), fmaxf(low.z, high.z));
            if (enters > leaves) index = max(index, node.bounds.end);
        } else if (float distance; hits(node.ball, ray, distance) && distance < limit) {
            found = node.ball;
            limit = distance;
            is_found = true;
        }
    }
    return is_found;
}

// Turns `direction`, and gives the tint. A lamp gives its light, and false.
__device__ bool scatter(Material material, Vec3& direction, Vec3 normal, Random& random, Vec3& colour) {
    float cosine = dot(direction, normal);
    Vec3 reflected = direction - normal * times(2.0f, cosine);
    colour = material.colour;
    switch (material.kind) {
    case Material::LAMP:
        return false;
    case Material::MATTE:
        direction = normal + random.in_ball();
        return true;
    case Material::METAL:
        direction = reflected + random.in_ball() * material.number;
        return true;
    default:
        float index = material.number, ratio = cosine < 0.0f ? 1.0f / index : index;
        Vec3 facing = cosine < 0.0f ? normal : normal * -1.0f;
        float square = 1.0f - times(times(ratio, ratio), 1.0f - times(cosine, cosine));
        float root = (1.0f - index) / (1.0f + index), head_on = times(root, root);
        float slant = 1.0f - fabsf(cosine), slant2 = times(slant, slant);
        bool reflects =
            square < 0.0f || random.uniform() < head_on + times(1.0f - head_on, times(slant, times(slant2, slant2)));
        Vec3 refracted = direction * ratio + facing * (times(ratio, fabsf(cosine)) - sqrtf(fmaxf(square, 0.0f)));
        direction = reflects ? reflected : refracted;
        colour = splat(1.0f);
        return true;
    }
}

__device__ Vec3 light(const Node* __restrict__ nodes, unsigned count, const Material* __restrict__ materials, Ray ray,
                      Random& random) {
    Vec3 tint = splat(1.0f);
    for (int bounce = 0; bounce < BOUNCES; bounce++) {
        Ball ball;
        float distance;
        if (!nearest(nodes, count, ray, ball, distance)) {
            return tint * (splat(0.9f) - Vec3{0.6f, 0.4f, 0.0f} * fmaxf(ray.direction.y, 0.0f));
        }
        ray.origin = ray.origin + ray.direction * distance;
        Vec3 colour;
        bool goes_on = scatter(materials[ball.material], ray.direction, normalised(ray.origin - ball.centre), random, colour);
        tint = tint * colour;
        if (!goes_on) return tint;
        ray.direction = normalised(ray.direction);
    }
    return splat(0.0f);
}

__global__ void render(const Node* __restrict__ nodes, unsigned count, const Material* __restrict__ materials,
                       Camera camera, uchar3* __restrict__ image, int width, int height, int samples) {
    int column = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
    if (column >= width || row >= height) return;
    float step = camera.span / height;
    Random random = {1, uint64_t(row * width + column) << 32};
    Vec3 sum = splat(0.0f);
    for (int sample = 0; sample < samples; sample++) {
        float x = times(column + random.uniform() - 0.5f * width, step);
        float y = times(0.5f * height - row - random.uniform(), step) + camera.rise;
        sum = sum + light(nodes, count, materials, {camera.eye, normalised({x, y, -1.0f})}, random);
    }
    Vec3 mean = sum / splat(samples);
    auto level = [](float value) { return (unsigned char)fminf(255.0f * sqrtf(value), 255.0f); };
    image[row * width + column] = make_uchar3(level(mean.x), level(mean.y), level(mean.z));
}

inline void time_render(Job& job) {
    int width = job.number(0), height = job.count<uchar3>(3) / width, samples = job.number(1);
    Camera camera = *static_cast<const Camera*>(job.request.buffers[2]);
    dim3 grid(blocks(width, TILE.x), blocks(height, TILE.y));
    job.time([&] {
        render<<<grid, TILE>>>(job.at<Node>(0), job.count<Node>(0), job.at<Material>(1), camera, job.at<uchar3>(3), width,
                               height, samples);
    });
}

}  // namespace paths
