FROM python:3.12-slim

ENV PYTHONUNBUFFERED=1 PIP_NO_CACHE_DIR=1 COHORTWELL_DATA_DIR=/data MPLCONFIGDIR=/tmp/matplotlib

COPY requirements/base.txt /src/requirements/base.txt
RUN pip install -r /src/requirements/base.txt
COPY . /src
RUN pip install --no-deps /src && rm -rf /src \
    && useradd --uid 10001 --create-home cohortwell \
    && install -d -o cohortwell -m 700 /data

USER cohortwell
WORKDIR /data
VOLUME /data
EXPOSE 8000
CMD ["gunicorn", "config.wsgi", "--bind", "0.0.0.0:8000", "--workers", "2", "--threads", "4"]
