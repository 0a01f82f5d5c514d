#include <mutex>
#include <type_traits>
#include <vector>

// The bytes from an address to the end of its allocation, or 0 if that is unknown.
static inline size_t kb_bytes_after(char *address)
{
    char *start = address;
    size_t bytes = 0;
#if defined(__HIPCC__)
    (void)hipMemGetAddressRange((void **)&start, &bytes, address);
#elif defined(__NVCC__)
    void *find = nullptr;
#if CUDART_VERSION >= 12050
    cudaGetDriverEntryPointByVersion("cuMemGetAddressRange", &find, 12000, cudaEnableDefault);
#else
    cudaGetDriverEntryPoint("cuMemGetAddressRange", &find, cudaEnableDefault);
#endif
    if (find)
        ((int (*)(char **, size_t *, char *))find)(&start, &bytes, address);
#endif
    return bytes - (size_t)(address - start);
}

// Runs a call with the faster code, undoes that, lets the original run, and compares the two when
// its own life ends. The program goes on with the original's results. `kbench-tui apply` takes this
// out again once it has run the program.
struct kb_comparison {
    // The elements lie in runs of `width`, which start `stride` bytes apart.
    struct Output {
        const char *name;
        char *address;
        size_t size, width, stride;
        double rtol, atol; // A negative atol stands for rtol times the typical magnitude.
        long double (*read)(const char *element);
        std::vector<char> before, faster;
    };
    std::vector<Output> outputs;
    const char *key = nullptr; // It is set if this call is compared.
    cudaStream_t stream = nullptr;
    double start = 0;
    kb_comparison *outer = current();

    kb_comparison()
    {
        current() = this;
    }

    static kb_comparison *&current()
    {
        static thread_local kb_comparison *comparison;
        return comparison;
    }

    // Comparing may take a second, and from then on a quarter of the program's time.
    static bool spend(double seconds)
    {
        static std::mutex mutex;
        static double spent = 0;
        static const double first = kb_seconds();
        std::lock_guard<std::mutex> guard(mutex);
        spent += seconds;
        return spent < 1 + (kb_seconds() - first) / 4;
    }

    bool begin(const char *change, cudaStream_t on)
    {
#if defined(__NVCC__) || defined(__HIPCC__)
        cudaStreamCaptureStatus capture;
        if (cudaStreamIsCapturing(on, &capture) != cudaSuccess ||
            capture != cudaStreamCaptureStatusNone)
            return false;
#endif
        key = kb_call_log() && spend(0) ? change : nullptr;
        stream = on;
        start = kb_seconds();
        return key;
    }

    bool fetch(std::vector<char> &copy, const char *address, size_t bytes)
    {
        copy.resize(bytes);
        cudaError_t status =
            cudaMemcpyAsync(copy.data(), address, bytes, cudaMemcpyDeviceToHost, stream);
        if (status == cudaErrorInvalidValue)
            (void)cudaGetLastError();
        return status == cudaSuccess && cudaStreamSynchronize(stream) == cudaSuccess;
    }

    template <typename Element> static long double read_as(const char *place)
    {
        Element element;
        memcpy((void *)&element, place, sizeof element);
        using Number =
            typename std::conditional<std::is_class<Element>::value, float, Element>::type;
        return (Number)element;
    }

    // The task's shape may reach beyond the program's buffer, whose allocation then sets the end.
    template <typename Element>
    void add(const char *name, void *buffer, size_t offset, size_t runs, size_t width,
             size_t stride, double rtol, double atol)
    {
        if (!buffer || runs == 0)
            return;
        char *address = (char *)buffer + offset;
        size_t bytes = (runs - 1) * stride + width * sizeof(Element);
        outputs.push_back(
            {name, address, sizeof(Element), width, stride, rtol, atol, read_as<Element>, {}, {}});
        if (fetch(outputs.back().before, address, bytes))
            return;
        size_t room = kb_bytes_after(address);
        if (room == 0 || room > bytes || !fetch(outputs.back().before, address, room))
            key = nullptr;
    }

    // Only the part that has changed is put back, since other streams may use the rest.
    bool undo()
    {
        for (Output &output : outputs) {
            if (key && !fetch(output.faster, output.address, output.before.size()))
                key = nullptr;
        }
        if (!key)
            return false;
        for (Output &output : outputs) {
            size_t first = 0;
            size_t end = output.before.size();
            while (first < end && output.before[first] == output.faster[first])
                first++;
            while (first < end && output.before[end - 1] == output.faster[end - 1])
                end--;
            (void)cudaMemcpyAsync(output.address + first, output.before.data() + first, end - first,
                                  cudaMemcpyHostToDevice, stream);
        }
        (void)cudaStreamSynchronize(stream);
        return true;
    }

    template <typename Act> static void for_each_place(const Output &output, Act act)
    {
        size_t index = 0;
        size_t run_bytes = output.width * output.size;
        for (size_t run = 0; run + run_bytes <= output.before.size(); run += output.stride) {
            for (size_t place = run; place < run + run_bytes; place += output.size)
                act(place, index++);
        }
    }

    static double typical_magnitude(const Output &output, const std::vector<char> &original)
    {
        double squares[2] = {0, 0};
        double counts[2] = {0, 0};
        for_each_place(output, [&](size_t place, size_t) {
            double value = (double)output.read(&original[place]);
            bool is_written = memcmp(&original[place], &output.before[place], output.size) != 0;
            if (value - value == 0) {
                squares[is_written] += value * value;
                counts[is_written]++;
            }
        });
        bool has_written = counts[1] > 0;
        return sqrt(squares[has_written] / fmax(counts[has_written], 1));
    }

    static bool find_difference(char (&text)[256], const Output &output,
                                const std::vector<char> &original)
    {
        if (original == output.faster)
            return false;
        double atol = output.atol;
        if (atol < 0)
            atol = output.rtol * typical_magnitude(output, original);
        bool differs = false;
        for_each_place(output, [&](size_t place, size_t index) {
            long double got = output.read(&output.faster[place]);
            long double wanted = output.read(&original[place]);
            bool is_close =
                wanted - wanted == 0 && fabsl(got - wanted) <= atol + output.rtol * fabsl(wanted);
            if (differs || is_close || got == wanted || (got != got && wanted != wanted))
                return;
            differs = true;
            snprintf(text, sizeof text, "%s[%zu] was %.9Lg, where the original gives %.9Lg",
                     output.name, index, got, wanted);
        });
        return differs;
    }

    ~kb_comparison()
    {
        current() = outer;
        char text[256] = "";
        std::vector<char> original;
        for (const Output &output : outputs) {
            if (!key || !fetch(original, output.address, output.before.size()))
                return;
            if (find_difference(text, output, original))
                break;
        }
        if (!key)
            return;
        kb_log(key, 0, *text ? "differs" : "same", text);
        spend(kb_seconds() - start);
    }
};
