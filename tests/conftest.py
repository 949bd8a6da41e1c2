from hypothesis import HealthCheck, settings

# The first example of a kernel compiles it, so deadlines would only measure the cache.
settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=30,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")
