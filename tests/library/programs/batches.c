// CLBlast's complex scalars by value, its arrays on the host, and its statuses.
#include <clblast_c.h>
#include <stdio.h>

int main(void) {
    cl_platform_id platform;
    cl_device_id device;
    clGetPlatformIDs(1, &platform, NULL);
    clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
    cl_float2 x[] = {{{1, 0}}, {{2, 0}}, {{0, 0}}, {{0, 0}}}, alphas[] = {{{2, 0}}, {{0, 3}}};
    cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof x, x, NULL);
    cl_mem sums = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof x, x, NULL);
    const size_t from[] = {0, 1}, to[] = {3, 2};
    cl_event event;
    CLBlastCscal(2, alphas[1], buffer, 0, 1, &queue, NULL);
    CLBlastCaxpyBatched(1, alphas, buffer, from, 1, sums, to, 1, 2, &queue, &event);
    clEnqueueReadBuffer(queue, sums, CL_TRUE, 0, sizeof x, x, 1, &event, NULL);
    const int status = CLBlastCscal(9, alphas[0], buffer, 0, 1, &queue, NULL);
    printf("%g %g %d %d\n", x[2].s[0], x[3].s[1], status, clReleaseEvent(event));
    return 7;
}
