// A chain: the right action at each link leads on, a wrong one ends the episode, and the end pays 1.
#include <glue.hpp>

class Chain : public glue::Environment {
    std::string layout = glue::text(glue_param("layout"));
    size_t position = 0;

  public:
    void init(uint64_t, glue_out *spec) override {
        if (layout.empty() || layout.find_first_not_of("01") != std::string::npos)
            throw glue::ParameterError("layout must be a string of 0 and 1");
        glue_discrete(glue_key(spec, "observations"), layout.size() + 1);
        glue_discrete(glue_key(spec, "actions"), 2);
        glue_put_float(glue_key(spec, "success"), 1);
    }

    // Comes before a start that has a seed. Nothing here is random; seed your random stream here.
    void reseed(uint64_t) override {}

    void start(glue_out *observation) override { glue_put_int(observation, position = 0); }

    glue_outcome step(glue_value action, glue_out *observation) override {
        bool right = glue_int(action) == layout.at(position) - '0';
        glue_put_int(observation, position += right);
        bool arrived = position == layout.size();
        return {double(arrived), arrived || !right, false};
    }
};

int main() {
    const glue_parameter parameters[] = {{"layout", "str", 0, "0110100110", "The right action at each link."}, {}};
    return glue::serve_environment<Chain>("chain", parameters, true);
}
