// Glue's SDK for C++17: classes over glue.h. An exception becomes an error for the user.
#pragma once

#include "glue.h"

#include <exception>
#include <memory>
#include <stdexcept>
#include <string>

namespace glue {

struct ParameterError : std::invalid_argument {
    using std::invalid_argument::invalid_argument;
};

struct IncompatibleError : std::invalid_argument {
    using std::invalid_argument::invalid_argument;
};

inline std::string text(glue_value value) {
    return value.type == MSGPACK_OBJECT_STR ? std::string(value.via.str.ptr, value.via.str.size) : "";
}

// A new object is made at each init, so its constructor can read glue_param.
struct Component {
    virtual ~Component() = default;
    virtual void metrics(glue_out *) {}
};

struct Environment : Component {
    virtual void init(uint64_t seed, glue_out *spec) = 0;
    virtual void reseed(uint64_t seed) = 0;
    virtual void start(glue_out *observation) = 0;
    virtual glue_outcome step(glue_value action, glue_out *observation) = 0;
};

struct Agent : Component {
    virtual void init(glue_value spec, uint64_t seed) = 0;
    virtual void start(glue_value observation, glue_out *action) = 0;
    virtual void step(double reward, glue_value observation, glue_out *action) = 0;
    virtual void end(double reward, glue_value observation, bool terminal) = 0;
};

namespace detail {

template <class Body> auto guarded(Body body) -> decltype(body()) {
    try {
        return body();
    } catch (const ParameterError &error) {
        glue_refuse("parameter", "%s", error.what());
    } catch (const IncompatibleError &error) {
        glue_refuse("incompatible", "%s", error.what());
    } catch (const std::exception &error) {
        glue_fail("%s", error.what());
    } catch (...) {
        glue_fail("it threw something that is not a std::exception");
    }
    return decltype(body())();
}

template <class T> T *&object(void *self) { return *static_cast<T **>(self); }

template <class T, auto method, class... Arguments> auto forward(void *self, Arguments... arguments) {
    return guarded([&] { return (object<T>(self)->*method)(arguments...); });
}

template <class T, class... Arguments> void init(void *self, Arguments... arguments) {
    guarded([&] {
        auto made = std::make_unique<T>();
        made->init(arguments...);
        object<T>(self) = made.release();
    });
}

template <class T> glue_component common(const char *name, const glue_parameter *parameters) {
    // Metrics cost a round trip an episode, so only a class that has some announces them.
    constexpr bool plain = std::is_same_v<decltype(&T::metrics), decltype(&Component::metrics)>;
    return {name, parameters, sizeof(T *), plain ? nullptr : forward<T, &T::metrics, glue_out *>,
            nullptr, [](void *self) { delete object<T>(self); }};
}

} // namespace detail

// Pass `batch` if objects share no state, so that one process can hold many copies.
template <class T> int serve_environment(const char *name, const glue_parameter *parameters, bool batch = false) {
    using namespace detail;
    glue_environment environment{common<T>(name, parameters),
                                 init<T, uint64_t, glue_out *>,
                                 forward<T, &T::start, glue_out *>,
                                 forward<T, &T::step, glue_value, glue_out *>,
                                 forward<T, &T::reseed, uint64_t>,
                                 batch};
    return glue_serve_environment(&environment);
}

template <class T> int serve_agent(const char *name, const glue_parameter *parameters) {
    using namespace detail;
    glue_agent agent{common<T>(name, parameters),
                     init<T, glue_value, uint64_t>,
                     forward<T, &T::start, glue_value, glue_out *>,
                     forward<T, &T::step, double, glue_value, glue_out *>,
                     forward<T, &T::end, double, glue_value, bool>,
                     nullptr};
    return glue_serve_agent(&agent);
}

// `body` takes the experiment's seed, and makes its calls with glue_call.
template <class Body> int run_experiment(const char *name, const glue_parameter *parameters, Body body) {
    uint64_t seed = glue_open_experiment(name, parameters);
    detail::guarded([&] { body(seed); });
    return glue_close_experiment();
}

} // namespace glue
