"""The console's addresses. Every page of an organisation is under /o/<org>, and is reached only through `scoped`."""

from aiohttp import web

from earful.web import application as web_application
from earful_services.console import entrance, guards, models, queues, review, themes, trial
from earful_services.console.pages import STATIC, load_templates
from earful_services.console.visits import BACKING, Backing, scoped


def application(backing: Backing) -> web.Application:
    load_templates()
    app = web_application("console")
    app[BACKING] = backing
    app.middlewares.extend([guards.explain_failures, guards.refuse_other_sites])
    app.on_response_prepare.append(guards.add_headers)
    app.add_routes(
        [
            web.get("/", entrance.home),
            web.get("/sign-in", entrance.sign_in_page),
            web.post("/sign-in", entrance.sign_in),
            web.post("/sign-out", entrance.sign_out),
            web.post("/name", entrance.give_name),
            web.get("/o/{org}/queues", scoped(queues.page)),
            web.get("/o/{org}/review", scoped(review.next_case)),
            web.post("/o/{org}/review", scoped(review.decide_in_review)),
            web.get("/o/{org}/comments/{number:[0-9]{1,18}}", scoped(review.case_page)),
            web.post("/o/{org}/comments/{number:[0-9]{1,18}}", scoped(review.decide_on_case)),
            web.get("/o/{org}/themes", scoped(themes.page)),
            web.get("/o/{org}/themes.csv", scoped(themes.download)),
            web.get("/o/{org}/try", scoped(trial.page)),
            web.post("/o/{org}/try", scoped(trial.page)),
            web.get("/o/{org}/models", scoped(models.page)),
            web.post("/o/{org}/models", scoped(models.steer)),
            web.static("/static", STATIC),
        ]
    )
    return app
