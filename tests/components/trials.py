from tasks import misbehave

import glue


class Broken(glue.Experiment):
    def __init__(self, how: str):
        self.how = how

    def run(self, session):
        session.rl_init()
        session.rl_episode()
        if self.how == "order":
            session.rl_step()
        misbehave(self.how)


class Brief(glue.Experiment):
    def run(self, session):
        session.rl_init()
        session.rl_episodes(2)
        session.rl_record("curve", [[1, 2], [3, 4]])
        session.rl_metrics({"score": 2})
        print("return", session.rl_return())


class Swapper(glue.Experiment):
    def run(self, session):
        session.rl_init()
        session.swap(env="chain")
