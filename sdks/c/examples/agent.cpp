// Greedy tabular Q-learning, which explores because every action starts out looking good.
#include <glue.hpp>

#include <algorithm>
#include <unordered_map>
#include <vector>

class QTable : public glue::Agent {
    double alpha = glue_float(glue_param("alpha")), gamma = glue_float(glue_param("gamma")), *last = nullptr;
    int64_t actions = 0, first_action = 0;
    std::unordered_map<int64_t, std::vector<double>> values;

    std::vector<double> &row(glue_value observation) {
        return values.try_emplace(glue_int(observation), actions, 1.0).first->second;
    }

  public:
    void init(glue_value spec, uint64_t) override {
        for (auto space : {"observations", "actions"})
            if (!glue_is(glue_get(glue_get(spec, space), "type"), "discrete"))
                throw glue::IncompatibleError("it needs Discrete observations and actions");
        actions = glue_int(glue_get(glue_get(spec, "actions"), "n"));
        first_action = glue_int(glue_get(glue_get(spec, "actions"), "start"));
    }

    void start(glue_value observation, glue_out *action) override {
        auto &here = row(observation);
        last = &*std::max_element(here.begin(), here.end());
        glue_put_int(action, first_action + (last - here.data()));
    }

    void step(double reward, glue_value observation, glue_out *action) override {
        end(reward, observation, false);
        start(observation, action);
    }

    void end(double reward, glue_value observation, bool terminal) override {
        auto &next = row(observation);
        double future = terminal ? 0 : gamma * *std::max_element(next.begin(), next.end());
        *last += alpha * (reward + future - *last);
    }
};

int main() {
    const glue_parameter parameters[] = {
        {"alpha", "float", 0.5, nullptr, "The step size."}, {"gamma", "float", 0.99, nullptr, "The discount."}, {}};
    return glue::serve_agent<QTable>("q-table", parameters);
}
